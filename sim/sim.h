/* What the simulator's files share. */
#ifndef WS_SIM_H
#define WS_SIM_H

#include "abi.h"
#include "backend.h"
#include "error.h"

#include <limits.h>
#include <pthread.h>
#include <stdbool.h>

/* As f32, f16, bf16 and OCP fp8 this is NaN, and as an index -1. */
#define SIM_POISON 0xff
#define SIM_GUARD_BYTES 4096
#define SIM_MAX_LDS_BYTES (160 * 1024)

typedef struct sim_allocation sim_allocation;
typedef struct sim_runner sim_runner;

typedef struct sim_device {
    char chip[16];
    uint32_t lds_limit;
    pthread_mutex_t lock; /* of the two lists */
    sim_allocation *allocations;
    sim_runner *idle_runners;
} sim_device;

typedef struct sim_function {
    const ws_sim_kernel *kernel;
    uint32_t wave;
    struct sim_function *next;
} sim_function;

/* compile.c */
ws_status sim_compiler_id(void *device, char *id, size_t capacity, ws_error *err);
ws_status sim_compile(void *device, const ws_compile_job *job, void **image, size_t *size, ws_error *err);

/* module.c */
ws_status sim_load(void *device, const void *image, size_t size, uint32_t wave, void **out, ws_error *err);
void sim_unload(void *device, void *handle);
ws_status sim_find_function(void *device, void *handle, const char *symbol, uint32_t dynamic_lds, void **out,
                            ws_error *err);

/* guards.c: SIM_GUARD_BYTES on each side of a buffer. */
bool sim_under_asan(void);
bool sim_under_ubsan(void);
void sim_asan_forget(void *start, size_t bytes);
void sim_guards_set(unsigned char *buffer, size_t bytes);
/* Mends a guard that was written, and gives the offset from `buffer` of its first changed byte. */
bool sim_guards_broken(unsigned char *buffer, size_t bytes, ptrdiff_t *offset);

/* memory.c */
ws_status sim_alloc(void *handle, size_t bytes, void **out, ws_error *err);
void sim_free(void *handle, void *pointer);
void sim_free_all(sim_device *device);
ws_status sim_copy(void *device, void *to, const void *from, size_t bytes, ws_direction direction,
                   ws_error *err);
ws_status sim_check_allocations(sim_device *device, const char *kernel, ws_error *err);

/* launch.c */
ws_status sim_launch(void *device, const ws_dispatch *dispatch, ws_error *err);

#endif
