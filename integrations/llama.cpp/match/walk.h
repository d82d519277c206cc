/* The steps that patterns are written in. Each accepts NULL for a node and then fails, so a chain of them
 * needs one check, at its end. A failed pattern may leave nodes taken: the whole match is then given up. */
#ifndef WS_LLAMA_WALK_H
#define WS_LLAMA_WALK_H

#include "layer.h"

tensor *source(const tensor *node, int index);
bool is_op(const tensor *node, enum ggml_op op);
bool is_unary(const tensor *node, enum ggml_unary_op op);
float float_param(const tensor *node, int index);
bool has_shape(const tensor *node, int64_t ne0, int64_t ne1, int64_t ne2);
/* Of that type and shape, and with no gaps inside a row. */
bool has_rows(const tensor *node, enum ggml_type type, int64_t ne0, int64_t ne1, int64_t ne2);

/* Each makes `node` part of the layer if it is what the name says, and returns its first source. */
tensor *take(layer *layer, tensor *node, enum ggml_op op);
tensor *take_unary(layer *layer, tensor *node, enum ggml_unary_op op);
tensor *take_reshape(layer *layer, tensor *node, int64_t ne0, int64_t ne1, int64_t ne2);
tensor *take_scale(layer *layer, tensor *node, float factor);
tensor *take_clamp(layer *layer, tensor *node, float low, float high);

/* Takes the product of an f32 input with a matrix of `rows` rows, which becomes the operand `matrix`.
 * Returns the input. */
tensor *take_product(layer *layer, tensor *node, role matrix, int64_t rows);

/* Makes a tensor the operand for `role`, with the strides that it has. */
void bind_operand(layer *layer, role role, tensor *tensor);

/* Whether the model asks for more precision in this product's input than 8 bits. */
bool wants_wide_input(const tensor *product);

/* The parts of a layer. `gate` is NULL for an activation that has none. */
bool match_activation(layer *layer, tensor *node, activation *out, tensor **gate, tensor **up);
const char *match_experts(layer *layer, tensor *sum);
bool match_router(layer *layer);
bool match_shared(layer *layer, tensor *total);

#endif
