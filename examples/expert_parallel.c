/* Spreads a layer's experts over MPI ranks.
 *
 *     wavesmith build expert_parallel.lua -o out
 *     mpicc expert_parallel.c $(pkg-config --cflags --libs wavesmith) -o expert_parallel
 *     mpirun -n 2 expert_parallel out/expert_parallel.wsb [DEVICE...]
 *
 * Every rank routes all tokens, and gets the same ids, since the router's bits are the same on any device. It
 * holds only its slice of the experts, and `first_expert` makes the kernel skip the others' slots. The sum of
 * the ranks' results is the layer's, which rank 0 prints. Ranks take the devices in turn. */
#include "wavesmith.h"

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The sizes of expert_parallel.lua. */
enum { EXPERTS = 8, K = 3, HIDDEN = 64, INTERMEDIATE = 96, MATRIX = HIDDEN * INTERMEDIATE };
enum { TOKENS = 16, Y_VALUES = TOKENS * HIDDEN, MAX_ARGUMENTS = 16 };
enum { LOGITS, IDS, WEIGHTS, X, GATE, UP, DOWN, Y, TENSORS };

static const char *const names[TENSORS] = {"logits", "ids", "weights", "x", "gate", "up", "down", "y"};

static ws_error err;
static ws_bundle *bundle;
static ws_device *device;
static void *data[TENSORS];

/* A rank that merely exited would leave the others waiting for it. */
static _Noreturn void abort_all(const char *message)
{
    fprintf(stderr, "expert_parallel: %s\n", message);
    MPI_Abort(MPI_COMM_WORLD, 1);
    exit(1);
}

static void require(ws_status status)
{
    if (status != WS_OK) abort_all(err.message);
}

/* Stands in for reading a model: values `first` to `first + count` of a tensor that is the same everywhere.
 */
static void make_tensor(int tensor, int first, int count, float size)
{
    static float host[EXPERTS * MATRIX];
    for (int i = 0; i < count; i++) {
        uint32_t bits = (uint32_t)((first + i) * TENSORS + tensor) * 2654435761U;
        bits = (bits ^ (bits >> 15)) * 2246822519U;
        host[i] = size * ((float)(bits >> 8) / (1 << 23) - 1);
    }
    require(ws_alloc(device, count * sizeof(float), &data[tensor], &err));
    require(ws_copy(device, data[tensor], host, count * sizeof(float), WS_TO_DEVICE, &err));
}

static ws_tensor tensor_at(const char *kernel, uint32_t index)
{
    ws_tensor_info info = {.size = sizeof info};
    require(ws_bundle_tensor(bundle, kernel, index, &info, &err));
    for (int i = 0; i < TENSORS; i++)
        if (strcmp(info.name, names[i]) == 0) return (ws_tensor){.data = data[i]};
    abort_all("the bundle is not that of expert_parallel.lua");
}

static ws_scalar scalar_at(const char *kernel, uint32_t index, int first_expert)
{
    ws_scalar_info info = {.size = sizeof info};
    require(ws_bundle_scalar(bundle, kernel, index, &info, &err));
    return (ws_scalar){.i32 = strcmp(info.name, "first_expert") == 0 ? first_expert : 0};
}

/* An engine would load its kernels and allocate its scratch once, and only launch here. */
static void run(const char *name, int first_expert)
{
    ws_signature signature = {.size = sizeof signature};
    ws_tensor tensors[MAX_ARGUMENTS];
    ws_scalar scalars[MAX_ARGUMENTS];
    ws_launch_args args = {.size = sizeof args, .tokens = TOKENS, .tensors = tensors, .scalars = scalars};
    require(ws_bundle_signature(bundle, name, &signature, &err));
    for (uint32_t i = 0; i < signature.tensor_count && i < MAX_ARGUMENTS; i++)
        tensors[args.tensor_count++] = tensor_at(name, i);
    for (uint32_t i = 0; i < signature.scalar_count && i < MAX_ARGUMENTS; i++)
        scalars[args.scalar_count++] = scalar_at(name, i, first_expert);

    ws_kernel *kernel;
    require(ws_kernel_load(bundle, device, name, NULL, &kernel, &err));
    require(ws_kernel_scratch_size(kernel, TOKENS, &args.scratch_size, &err));
    if (args.scratch_size > 0) require(ws_alloc(device, args.scratch_size, &args.scratch, &err));
    require(ws_launch(kernel, &args, &err));
    require(ws_sync(device, NULL, &err));
    ws_free(device, args.scratch);
    ws_kernel_close(kernel);
}

static void run_slice(int rank, int ranks, float *part)
{
    const int held = EXPERTS / ranks, first = rank * held;
    make_tensor(LOGITS, 0, TOKENS * EXPERTS, 2);
    make_tensor(X, 0, Y_VALUES, 1);
    for (int matrix = GATE; matrix <= DOWN; matrix++)
        make_tensor(matrix, first * MATRIX, held * MATRIX, 0.25F);
    require(ws_alloc(device, sizeof(int32_t[TOKENS][K]), &data[IDS], &err));
    require(ws_alloc(device, sizeof(float[TOKENS][K]), &data[WEIGHTS], &err));
    require(ws_alloc(device, sizeof(float[Y_VALUES]), &data[Y], &err));

    char kernel[32];
    snprintf(kernel, sizeof kernel, "one_of_%d", ranks);
    run("route", 0);
    run(kernel, first);
    require(ws_copy(device, part, data[Y], sizeof(float[Y_VALUES]), WS_TO_HOST, &err));
    fprintf(stderr, "rank %d ran experts %d to %d\n", rank, first, first + held - 1);
    for (int i = 0; i < TENSORS; i++) ws_free(device, data[i]);
}

int main(int argc, char **argv)
{
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    if (argc < 2 || ranks == 3 || ranks > 4)
        abort_all("usage: mpirun -n 1|2|4 expert_parallel BUNDLE [DEVICE...]");
    require(ws_bundle_open(argv[1], &bundle, &err));
    require(ws_device_open(argc > 2 ? argv[2 + rank % (argc - 2)] : NULL, &device, &err));

    static float part[Y_VALUES], y[Y_VALUES];
    run_slice(rank, ranks, part);
    MPI_Allreduce(part, y, Y_VALUES, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
    for (int i = 0; rank == 0 && i < Y_VALUES; i++) printf("%.8g%c", y[i], (i + 1) % HIDDEN ? ' ' : '\n');

    ws_device_close(device);
    ws_bundle_close(bundle);
    return MPI_Finalize();
}
