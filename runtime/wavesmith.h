/* Wavesmith's runtime: open a bundle, open a device, load a kernel by name, launch it.
 *
 * No call exits, aborts or prints. A call that fails returns a status and, where `err` is not NULL,
 * leaves a message in it. A struct that starts with `size` may grow: set `size` to its sizeof.
 * Every call is safe from many threads, and every close accepts NULL. */
#ifndef WAVESMITH_H
#define WAVESMITH_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define WS_VERSION "0.2.0"

/* On Windows, callers need no mark, whether they link the DLL or the static library. */
#if defined(_WIN32) && defined(WS_EXPORT)
#define WS_API __declspec(dllexport)
#elif defined(__GNUC__) && !defined(_WIN32)
#define WS_API __attribute__((visibility("default")))
#else
#define WS_API
#endif

typedef enum ws_status {
    WS_OK = 0,
    WS_BAD_ARGUMENT = 1,
    WS_BAD_BUNDLE = 2,  /* unreadable, cut, altered, or from a newer version */
    WS_UNAVAILABLE = 3, /* no such device, driver or compiler, or no code for this chip */
    WS_COMPILE_FAILED = 4,
    WS_DEVICE_FAILED = 5,
    WS_NO_MEMORY = 6
} ws_status;

typedef struct ws_error {
    char message[1024];
} ws_error;

typedef struct ws_bundle ws_bundle;
typedef struct ws_device ws_device;
typedef struct ws_kernel ws_kernel;

WS_API const char *ws_version(void);

/* Bundles */

WS_API ws_status ws_bundle_open(const char *path, ws_bundle **out, ws_error *err);
/* Copies the bytes, which may have any alignment. */
WS_API ws_status ws_bundle_open_memory(const void *bytes, size_t size, ws_bundle **out, ws_error *err);
/* Kernels that were loaded from the bundle stay usable. */
WS_API void ws_bundle_close(ws_bundle *bundle);

typedef enum ws_role { WS_INPUT = 1, WS_OUTPUT = 2, WS_INPUT_OUTPUT = 3 } ws_role;
typedef enum ws_scalar_type { WS_SCALAR_F32 = 0, WS_SCALAR_I32 = 1 } ws_scalar_type;

/* In a shape, the axis whose length is the call's token count. */
#define WS_TOKENS (-1)

/* The strings and lists in these three live as long as the bundle. */
typedef struct ws_signature {
    size_t size;
    const char *name;
    const char *operation;
    uint32_t tensor_count;
    uint32_t scalar_count;
    const uint32_t *layers; /* the spec's `layers` */
    uint32_t layer_count;
} ws_signature;

typedef struct ws_tensor_info {
    size_t size;
    const char *name;
    const char *type; /* "f32", "i32", "q4_k", ... */
    ws_role role;
    uint32_t rank;      /* 1 to 3 */
    int64_t shape[3];   /* in values, slowest axis first */
    int64_t row_bytes;  /* of the last axis, packed */
    uint32_t alignment; /* that the pointer and the strides need */
    uint32_t table;     /* 1 if a launch takes a table of pointers for it; see ws_tensor */
} ws_tensor_info;

typedef struct ws_scalar_info {
    size_t size;
    const char *name;
    ws_scalar_type type;
} ws_scalar_info;

WS_API size_t ws_bundle_kernel_count(const ws_bundle *bundle);
/* NULL past the last kernel. */
WS_API const char *ws_bundle_kernel_name(const ws_bundle *bundle, size_t index);
/* The name of the first kernel whose `layers` holds `layer`, or NULL. */
WS_API const char *ws_bundle_layer_kernel(const ws_bundle *bundle, uint32_t layer);
WS_API ws_status ws_bundle_signature(const ws_bundle *bundle, const char *kernel, ws_signature *out,
                                     ws_error *err);
WS_API ws_status ws_bundle_tensor(const ws_bundle *bundle, const char *kernel, uint32_t index,
                                  ws_tensor_info *out, ws_error *err);
WS_API ws_status ws_bundle_scalar(const ws_bundle *bundle, const char *kernel, uint32_t index,
                                  ws_scalar_info *out, ws_error *err);

/* Devices */

typedef struct ws_device_info {
    size_t size;
    char name[64];     /* "hip:0" */
    char chip[64];     /* "gfx1100" */
    char product[256]; /* the driver's name for the card */
    uint32_t wave;
    uint32_t multiprocessors;
} ws_device_info;

/* The number of GPUs of the back end "hip" or "cuda". WS_UNAVAILABLE says why there is none. */
WS_API ws_status ws_device_count(const char *backend, int *count, ws_error *err);
/* `name` is "hip:N", "cuda:N", "sim:ARCH", or NULL for the first GPU. */
WS_API ws_status ws_device_open(const char *name, ws_device **out, ws_error *err);
WS_API ws_status ws_device_describe(const ws_device *device, ws_device_info *out, ws_error *err);
/* Kernels that were loaded on the device stay usable. */
WS_API void ws_device_close(ws_device *device);

/* For programs with no HIP code of their own. `ws_copy` waits for the default stream and the copy. */
typedef enum ws_direction { WS_TO_DEVICE = 0, WS_TO_HOST = 1 } ws_direction;

WS_API ws_status ws_alloc(ws_device *device, size_t bytes, void **out, ws_error *err);
WS_API void ws_free(ws_device *device, void *pointer);
WS_API ws_status ws_copy(ws_device *device, void *to, const void *from, size_t bytes, ws_direction direction,
                         ws_error *err);
WS_API ws_status ws_sync(ws_device *device, void *stream, ws_error *err);

/* Kernels */

typedef struct ws_load_options {
    size_t size;
    int no_jit;            /* fail rather than compile */
    int portable;          /* take the portable source although the bundle has better */
    const char *cache_dir; /* NULL: WAVESMITH_CACHE, else the user's cache folder. "": no cache */
    const char *variant;   /* for tests and timing: only this one, from 1 token to its upper end. NULL: any */
} ws_load_options;

typedef enum ws_origin {
    WS_FROM_OBJECT = 0,
    WS_FROM_FAMILY_SOURCE = 1,
    WS_FROM_PORTABLE_SOURCE = 2
} ws_origin;

typedef struct ws_kernel_info {
    size_t size;
    ws_origin origin;
    int cached;         /* the JIT cache held the compiled source */
    const char *target; /* what the code was generated for; lives as long as the kernel */
} ws_kernel_info;

/* Does all the loading and compiling that the kernel will ever need. `options` may be NULL. */
WS_API ws_status ws_kernel_load(ws_bundle *bundle, ws_device *device, const char *name,
                                const ws_load_options *options, ws_kernel **out, ws_error *err);
WS_API ws_status ws_kernel_describe(const ws_kernel *kernel, ws_kernel_info *out, ws_error *err);
/* WS_BAD_ARGUMENT unless the kernel's tensors and scalars have this digest, which a generated header holds.
 */
WS_API ws_status ws_kernel_check_signature(const ws_kernel *kernel, uint64_t digest, ws_error *err);
/* Enough for `tokens` and for any fewer. Scratch needs no clearing, and 16-byte alignment. */
WS_API ws_status ws_kernel_scratch_size(const ws_kernel *kernel, int64_t tokens, size_t *bytes,
                                        ws_error *err);
/* Not while a stream is being captured, nor while a launch or a graph still needs the kernel. */
WS_API void ws_kernel_close(ws_kernel *kernel);

/* Strides are in bytes, and 0 means packed. For a table, `data` is an array on the device of one pointer for
 * each expert, each a multiple of 16, and the stride from expert to expert is left 0. */
typedef struct ws_tensor {
    const void *data;
    int64_t row_stride;
    int64_t expert_stride;
} ws_tensor;

typedef union ws_scalar {
    float f32;
    int32_t i32;
    uint64_t reserved;
} ws_scalar;

typedef struct ws_launch_args {
    size_t size;
    int64_t tokens;
    const ws_tensor *tensors; /* in the signature's order */
    uint32_t tensor_count;
    uint32_t scalar_count; /* scalars that are left off are 0 */
    const ws_scalar *scalars;
    void *scratch;
    size_t scratch_size;
    void *stream; /* a hipStream_t or CUstream of the kernel's device; NULL is the default stream */
} ws_launch_args;

/* Queues the work and returns. It never allocates, locks, synchronises or compiles. */
WS_API ws_status ws_launch(const ws_kernel *kernel, const ws_launch_args *args, ws_error *err);

#ifdef __cplusplus
}
#endif

#endif
