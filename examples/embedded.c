/* Runs a whole layer from a bundle that is linked into the program, so that there is no file to ship.
 *
 *     wavesmith build tiny.lua -o out --embed
 *     cc embedded.c out/tiny_bundle.c -Iout $(pkg-config --cflags --libs wavesmith) -o embedded
 *     ./embedded [DEVICE] */
#include "tiny.h"

#include <stdio.h>
#include <stdlib.h>

enum { TOKENS = 3, EXPERTS = 4, K = 2, HIDDEN = 64, INTERMEDIATE = 32, MAX_BUFFERS = 16 };

static ws_error err;
static ws_device *gpu;
static void *buffers[MAX_BUFFERS];
static int buffer_count;

static void require(ws_status status)
{
    if (status == WS_OK) return;
    fprintf(stderr, "embedded: %s\n", err.message);
    exit(1);
}

static void *allocate(size_t bytes)
{
    require(ws_alloc(gpu, bytes, &buffers[buffer_count], &err));
    return buffers[buffer_count++];
}

/* Stands in for a model's tensor: `count` parts of `length` values, where part i holds first + i * step. */
static float *upload(int count, int length, float first, float step)
{
    static float host[EXPERTS * HIDDEN * INTERMEDIATE];
    for (int part = 0; part < count; part++)
        for (int i = 0; i < length; i++) host[part * length + i] = first + (float)part * step;
    const size_t bytes = sizeof(float) * count * length;
    float *tensor = allocate(bytes);
    require(ws_copy(gpu, tensor, host, bytes, WS_TO_DEVICE, &err));
    return tensor;
}

int main(int argc, char **argv)
{
    ws_bundle *bundle;
    ws_kernel *layer;
    require(ws_bundle_open_memory(tiny_bundle, tiny_bundle_size, &bundle, &err));
    require(ws_device_open(argc > 1 ? argv[1] : NULL, &gpu, &err));
    require(ws_kernel_load(bundle, gpu, "layer", NULL, &layer, &err));
    ws_bundle_close(bundle);

    float y[TOKENS][HIDDEN];
    int32_t ids[TOKENS][K];
    tiny_layer_args args = {.tokens = TOKENS};
    args.x = upload(TOKENS, HIDDEN, -1, 1.5F);
    args.router = upload(EXPERTS, HIDDEN, 0, 1.0F / HIDDEN);
    args.gate = args.up = upload(EXPERTS, INTERMEDIATE * HIDDEN, 1.0F / HIDDEN, 0);
    args.down = upload(EXPERTS, HIDDEN * INTERMEDIATE, 1.0F / INTERMEDIATE, 1.0F / INTERMEDIATE);
    args.y = allocate(sizeof y);
    args.ids = allocate(sizeof ids);
    args.weights = allocate(sizeof(float[TOKENS][K]));
    require(ws_kernel_scratch_size(layer, TOKENS, &args.scratch_size, &err));
    args.scratch = allocate(args.scratch_size);

    require(tiny_layer_launch(layer, &args, &err));
    require(ws_copy(gpu, y, args.y, sizeof y, WS_TO_HOST, &err));
    require(ws_copy(gpu, ids, args.ids, sizeof ids, WS_TO_HOST, &err));
    for (int t = 0; t < TOKENS; t++) printf("experts %d and %d  y[0] %.4f\n", ids[t][0], ids[t][1], y[t][0]);

    while (buffer_count > 0) ws_free(gpu, buffers[--buffer_count]);
    ws_kernel_close(layer);
    ws_device_close(gpu);
    return 0;
}
