/* Runs a layer of 16 experts from a cache that has room for 4 of them on the device.
 *
 *     wavesmith build expert_cache.lua -o out
 *     cc expert_cache.c -Iout $(pkg-config --cflags --libs wavesmith) -o expert_cache
 *     ./expert_cache out/expert_cache.wsb [DEVICE]
 *
 * The kernel finds each expert through a table of pointers, and skips one whose `up` pointer is null. So a
 * batch that needs more experts than fit is run in passes, and each pass after the first adds to y. */
#include "expert_cache.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

enum { EXPERTS = 16, K = 2, HIDDEN = 64, INTERMEDIATE = 32, MATRIX = HIDDEN * INTERMEDIATE };
enum { SLOTS = 4, MAX_TOKENS = 8, MAX_BUFFERS = 16, NOBODY = -1 };

typedef struct expert {
    float gate[MATRIX], up[MATRIX], down[MATRIX];
} expert;

typedef struct slot {
    expert *memory; /* on the device */
    int holder;
    long last_pass; /* that used it; 0 for none */
} slot;

typedef struct tables {
    const void *gate[EXPERTS], *up[EXPERTS], *down[EXPERTS];
} tables;

static ws_error err;
static ws_device *gpu;
static ws_kernel *route, *layer;
static void *buffers[MAX_BUFFERS];
static int buffer_count;

static expert model[EXPERTS]; /* stands in for a mapped file */
static slot slots[SLOTS];
static long passes, fetches;

static void require(ws_status status)
{
    if (status == WS_OK) return;
    fprintf(stderr, "expert_cache: %s\n", err.message);
    exit(1);
}

static void *allocate(size_t bytes)
{
    require(ws_alloc(gpu, bytes, &buffers[buffer_count], &err));
    return buffers[buffer_count++];
}

static void enter(tables *host, slot *place, bool wanted[EXPERTS])
{
    host->gate[place->holder] = place->memory->gate;
    host->up[place->holder] = place->memory->up;
    host->down[place->holder] = place->memory->down;
    wanted[place->holder] = false;
    place->last_pass = passes;
}

/* Takes the wanted experts that the cache holds, and fetches others into the slots that were used longest
 * ago. */
static tables plan_pass(bool wanted[EXPERTS])
{
    tables host = {0};
    passes++;
    for (slot *place = slots; place < slots + SLOTS; place++)
        if (place->holder != NOBODY && wanted[place->holder]) enter(&host, place, wanted);
    for (int e = 0; e < EXPERTS; e++) {
        slot *oldest = slots;
        for (slot *place = slots; place < slots + SLOTS; place++)
            if (place->last_pass < oldest->last_pass) oldest = place;
        if (!wanted[e] || oldest->last_pass == passes) continue;
        /* The copy waits for the last pass, which may still be reading this slot. */
        require(ws_copy(gpu, oldest->memory, &model[e], sizeof model[e], WS_TO_DEVICE, &err));
        oldest->holder = e;
        fetches++;
        enter(&host, oldest, wanted);
    }
    return host;
}

static bool any(const bool wanted[EXPERTS])
{
    for (int e = 0; e < EXPERTS; e++)
        if (wanted[e]) return true;
    return false;
}

static void run_layer(const expert_cache_route_args *routing, expert_cache_layer_args args, tables *on_device)
{
    int32_t ids[MAX_TOKENS * K];
    bool wanted[EXPERTS] = {false};
    require(expert_cache_route_launch(route, routing, &err));
    require(ws_copy(gpu, ids, routing->ids, sizeof *ids * K * args.tokens, WS_TO_HOST, &err));
    for (int i = 0; i < K * args.tokens; i++) wanted[ids[i]] = true;

    args.gate = on_device->gate;
    args.up = on_device->up;
    args.down = on_device->down;
    for (args.beta = 0; any(wanted); args.beta = 1) {
        const tables host = plan_pass(wanted);
        require(ws_copy(gpu, on_device, &host, sizeof host, WS_TO_DEVICE, &err));
        require(expert_cache_layer_launch(layer, &args, &err));
    }
}

/* Token t likes expert first + 2 t most, and the next one after it. */
static void make_up_batch(int tokens, int first, float *device_x, float *device_logits)
{
    float x[MAX_TOKENS][HIDDEN], logits[MAX_TOKENS][EXPERTS];
    for (int t = 0; t < tokens; t++) {
        for (int i = 0; i < HIDDEN; i++) x[t][i] = 1 + (float)t / 4;
        for (int e = 0; e < EXPERTS; e++) logits[t][(first + 2 * t + e) % EXPERTS] = (float)-e;
    }
    require(ws_copy(gpu, device_x, x, tokens * sizeof x[0], WS_TO_DEVICE, &err));
    require(ws_copy(gpu, device_logits, logits, tokens * sizeof logits[0], WS_TO_DEVICE, &err));
}

/* For a row of x that is all c, expert e gives (e + 1) c^2 sigmoid(c) in every column. */
static void make_up_model(void)
{
    for (int e = 0; e < EXPERTS; e++) {
        for (int i = 0; i < MATRIX; i++) {
            model[e].gate[i] = model[e].up[i] = 1.0F / HIDDEN;
            model[e].down[i] = (float)(e + 1) / INTERMEDIATE;
        }
    }
}

int main(int argc, char **argv)
{
    ws_bundle *bundle;
    require(ws_bundle_open(argc > 1 ? argv[1] : "out/expert_cache.wsb", &bundle, &err));
    require(ws_device_open(argc > 2 ? argv[2] : NULL, &gpu, &err));
    require(ws_kernel_load(bundle, gpu, "route", NULL, &route, &err));
    require(ws_kernel_load(bundle, gpu, "layer", NULL, &layer, &err));
    ws_bundle_close(bundle);

    make_up_model();
    for (int i = 0; i < SLOTS; i++) slots[i] = (slot){.memory = allocate(sizeof(expert)), .holder = NOBODY};
    tables *on_device = allocate(sizeof *on_device);
    float y[MAX_TOKENS][HIDDEN];
    float *x = allocate(sizeof y), *logits = allocate(sizeof(float[MAX_TOKENS][EXPERTS]));
    expert_cache_route_args routing = {.logits = logits,
                                       .ids = allocate(sizeof(int32_t[MAX_TOKENS][K])),
                                       .weights = allocate(sizeof(float[MAX_TOKENS][K]))};
    expert_cache_layer_args args = {
        .x = x, .ids = routing.ids, .weights = routing.weights, .y = allocate(sizeof y)};
    require(ws_kernel_scratch_size(layer, MAX_TOKENS, &args.scratch_size, &err));
    args.scratch = allocate(args.scratch_size);

    /* A prompt that needs every expert, and then single tokens. */
    static const struct {
        int tokens, first_expert;
    } batches[] = {{MAX_TOKENS, 0}, {1, 14}, {1, 15}, {1, 3}, {1, 15}};
    for (size_t b = 0; b < sizeof batches / sizeof batches[0]; b++) {
        const long passes_before = passes, fetches_before = fetches;
        routing.tokens = args.tokens = batches[b].tokens;
        make_up_batch(batches[b].tokens, batches[b].first_expert, x, logits);
        run_layer(&routing, args, on_device);
        require(ws_copy(gpu, y, args.y, args.tokens * sizeof y[0], WS_TO_HOST, &err));
        printf("passes %ld  fetched %2ld  y[0]", passes - passes_before, fetches - fetches_before);
        for (int t = 0; t < args.tokens; t++) printf(" %.3f", y[t][0]);
        printf("\n");
    }

    while (buffer_count > 0) ws_free(gpu, buffers[--buffer_count]);
    ws_kernel_close(layer);
    ws_kernel_close(route);
    ws_device_close(gpu);
    return 0;
}
