#ifndef WS_LLAMA_REPORT_H
#define WS_LLAMA_REPORT_H

#include "match/layer.h"

/* Compiles the kernels for the whole graph that `part` belongs to, on every device, and says in one line
 * which layers they take. `reported` is the size of the graph that it last did so for, and starts at 0. */
void report_layers(const graph *part, int *reported);

#endif
