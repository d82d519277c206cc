/* The records of a .wsb file, shared by the writer and the reader. docs/bundles.md describes them.
 * Everything is little-endian, and every span starts at a multiple of 8. */
#ifndef WS_BUNDLE_FORMAT_H
#define WS_BUNDLE_FORMAT_H

#include <stdint.h>

#define WSB_MAGIC "WSBUNDLE"
enum { WSB_VERSION = 2, WSB_MAX_TENSORS = 64, WSB_MAX_SCALARS = 8, WSB_MAX_STEPS = 16, WSB_MAX_ARGS = 192 };
enum { WSB_VERSION_1_TENSORS = 32 };

/* `count` records from byte `offset` of the file. Text is `count` bytes and then a NUL. */
typedef struct wsb_span {
    uint64_t offset, count;
} wsb_span;

/* (tokens * per_token + base) / divisor * times + plus, rounding down, and then at most `cap` and at most
 * `cap_per_unit` times the device's multiprocessors. A cap of 0 is none. */
typedef struct wsb_rule {
    uint64_t per_token, base, divisor, times, plus, cap, cap_per_unit;
} wsb_rule;

typedef struct wsb_header {
    char magic[8];
    uint64_t version;
    uint64_t size;     /* of the whole file */
    uint64_t checksum; /* XXH3-64 of every byte after this field */
    wsb_span name;     /* text */
    wsb_span kernels;  /* wsb_kernel */
    wsb_span layers;   /* wsb_layers, one for each kernel; version 1's header ends before it */
} wsb_header;

typedef struct wsb_layers {
    wsb_span numbers; /* uint32_t: the model's layers that the kernel serves */
} wsb_layers;

typedef struct wsb_kernel {
    wsb_span name, operation; /* text */
    wsb_span tensors;         /* wsb_tensor */
    wsb_span scalars;         /* wsb_scalar */
    wsb_span builds;          /* wsb_build */
} wsb_kernel;

typedef struct wsb_tensor {
    wsb_span name, type; /* text */
    uint32_t role;       /* ws_role */
    uint16_t rank;
    uint16_t table;   /* 1 if the first axis is found through an array of pointers */
    int64_t shape[3]; /* WS_TOKENS for the token axis */
    uint64_t row_bytes, alignment;
} wsb_tensor;

typedef struct wsb_scalar {
    wsb_span name; /* text */
    uint64_t type; /* ws_scalar_type */
} wsb_scalar;

/* One kernel, generated for one target. */
typedef struct wsb_build {
    wsb_span target; /* text: the chip that `object` runs on, or "portable32" or "portable64" */
    wsb_span chips;  /* text: the chips that `source` serves, between spaces; empty for a portable source */
    uint64_t wave;
    wsb_span amd_flags, nvidia_flags; /* text: options between spaces, less the chip's; empty if not for it */
    wsb_span source;                  /* text */
    wsb_span object;                  /* bytes; empty where only the source ships */
    wsb_span entries;                 /* wsb_entry */
    wsb_span variants;                /* wsb_variant; a launch takes the first that fits */
} wsb_build;

typedef struct wsb_entry {
    wsb_span symbol; /* text */
    uint32_t block, dynamic_lds;
    /* What the compiler reported, for people to read; 0 without an object. */
    uint32_t vgprs, agprs, sgprs, static_lds, spills, private_bytes, occupancy, code_bytes;
} wsb_entry;

typedef struct wsb_variant {
    wsb_span name; /* text */
    uint64_t min_tokens, max_tokens;
    /* Each has a byte for each tensor, that a number must be a multiple of. 0 asks for nothing. */
    union {
        struct {
            wsb_span bytes; /* of its pointer and strides */
            wsb_span ends;  /* of its pointer and the address past its last byte; may be empty */
        };
        uint8_t version_1[WSB_VERSION_1_TENSORS];
    } alignments;
    wsb_rule scratch; /* bytes */
    wsb_span steps;   /* wsb_step */
} wsb_variant;

typedef struct wsb_step {
    uint64_t entry;
    wsb_rule grid[3]; /* in blocks */
    wsb_span args;    /* wsb_arg */
} wsb_step;

typedef enum wsb_arg_kind {
    WSB_ARG_VALUE = 0,         /* int64: `rule` */
    WSB_ARG_SCRATCH = 1,       /* pointer: `rule` bytes into the scratch */
    WSB_ARG_DATA = 2,          /* pointer: tensor `index` */
    WSB_ARG_ROW_STRIDE = 3,    /* int64: tensor `index` */
    WSB_ARG_EXPERT_STRIDE = 4, /* int64: tensor `index` */
    WSB_ARG_SCALAR = 5         /* float or int32: scalar `index` */
} wsb_arg_kind;

typedef struct wsb_arg {
    uint32_t kind, index;
    wsb_rule rule;
} wsb_arg;

#endif
