/* Routes one token, with no HIP code of its own.
 *
 *     wavesmith build model.lua -o out
 *     cc route.c -Iout $(pkg-config --cflags --libs wavesmith) -o route
 *     ./route out/model.wsb [DEVICE]
 *
 * DEVICE is the first GPU by default; sim:gfx1100 needs none. */
#include "model.h"

#include <stdio.h>
#include <stdlib.h>

enum { EXPERTS = 128, K = 8 };

static ws_error err;

static void check(ws_status status)
{
    if (status == WS_OK) return;
    fprintf(stderr, "route: %s\n", err.message);
    exit(1);
}

int main(int argc, char **argv)
{
    float logits[EXPERTS], weights[K];
    int32_t ids[K];
    for (int i = 0; i < EXPERTS; i++) logits[i] = (float)(i * 37 % EXPERTS) / 8;

    ws_bundle *bundle;
    ws_device *gpu;
    ws_kernel *route;
    check(ws_bundle_open(argc > 1 ? argv[1] : "out/model.wsb", &bundle, &err));
    check(ws_device_open(argc > 2 ? argv[2] : NULL, &gpu, &err));
    check(ws_kernel_load(bundle, gpu, "route", NULL, &route, &err));

    void *gpu_logits, *gpu_ids, *gpu_weights;
    check(ws_alloc(gpu, sizeof logits, &gpu_logits, &err));
    check(ws_alloc(gpu, sizeof ids, &gpu_ids, &err));
    check(ws_alloc(gpu, sizeof weights, &gpu_weights, &err));
    check(ws_copy(gpu, gpu_logits, logits, sizeof logits, WS_TO_DEVICE, &err));

    model_route_args args = {.tokens = 1, .logits = gpu_logits, .ids = gpu_ids, .weights = gpu_weights};
    check(model_route_launch(route, &args, &err));

    check(ws_copy(gpu, ids, gpu_ids, sizeof ids, WS_TO_HOST, &err));
    check(ws_copy(gpu, weights, gpu_weights, sizeof weights, WS_TO_HOST, &err));
    for (int i = 0; i < K; i++) printf("expert %3d  weight %.6f\n", ids[i], weights[i]);

    ws_free(gpu, gpu_weights);
    ws_free(gpu, gpu_ids);
    ws_free(gpu, gpu_logits);
    ws_kernel_close(route);
    ws_device_close(gpu);
    ws_bundle_close(bundle);
    return 0;
}
