#include "session.h"

#include <stdio.h>
#include <stdlib.h>

const char *bundle_path, *device_name;

void read_arguments(int argc, char **argv)
{
    if (argc != 3) {
        fprintf(stderr, "usage: %s BUNDLE DEVICE\n", argv[0]);
        exit(2);
    }
    bundle_path = argv[1];
    device_name = argv[2];
}

ws_status session_open(session *s, const char *kernel, const ws_load_options *options)
{
    ws_status status = s->bundle ? WS_OK : ws_bundle_open(bundle_path, &s->bundle, &s->err);
    if (!status && !s->device) status = ws_device_open(device_name, &s->device, &s->err);
    return status ? status : ws_kernel_load(s->bundle, s->device, kernel, options, &s->kernel, &s->err);
}

void session_close(session *s)
{
    ws_free(s->device, s->x);
    ws_free(s->device, s->y);
    ws_bundle_close(s->bundle);
    ws_device_close(s->device);
    ws_kernel_close(s->kernel);
}

static ws_status upload(session *s, void **buffer, const float *values)
{
    const size_t bytes = AXPY_VALUES * sizeof *values;
    const ws_status status = *buffer ? WS_OK : ws_alloc(s->device, bytes, buffer, &s->err);
    return status ? status : ws_copy(s->device, *buffer, values, bytes, WS_TO_DEVICE, &s->err);
}

ws_status axpy_upload(session *s, float first)
{
    float values[AXPY_VALUES] = {0};
    const ws_status status = upload(s, &s->y, values);
    for (int i = 0; i < AXPY_VALUES; i++) values[i] = first + (float)i;
    return status ? status : upload(s, &s->x, values);
}

ws_status axpy_launch(session *s, void *stream)
{
    const ws_tensor tensors[] = {{.data = s->x}, {.data = s->y}};
    const ws_scalar factor = {.f32 = 2};
    const ws_launch_args args = {.size = sizeof args,
                                 .tokens = AXPY_TOKENS,
                                 .tensors = tensors,
                                 .tensor_count = 2,
                                 .scalars = &factor,
                                 .scalar_count = 1,
                                 .stream = stream};
    return ws_launch(s->kernel, &args, &s->err);
}

ws_status axpy_check(session *s, float first)
{
    float y[AXPY_VALUES];
    ws_status status = ws_sync(s->device, NULL, &s->err);
    if (!status) status = ws_copy(s->device, y, s->y, sizeof y, WS_TO_HOST, &s->err);
    for (int i = 0; !status && i < AXPY_VALUES; i++)
        if (y[i] != 2 * (first + (float)i)) status = WS_BAD_ARGUMENT;
    return status;
}

ws_status axpy_run(session *s, float first)
{
    ws_status status = axpy_upload(s, first);
    if (!status) status = axpy_launch(s, NULL);
    return status ? status : axpy_check(s, first);
}
