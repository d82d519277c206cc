/* Tensors on the device, with guard bytes round them and between their rows. */
#include <stdlib.h>
#include <string.h>

#include "internal.h"

enum { GUARD_BYTES = 256, FILL_BYTES = 1 << 22 };

/* The first odd multiple of `alignment` above `bytes`. */
static int64_t padded(int64_t bytes, int64_t alignment)
{
    return ((bytes / alignment + 1) | 1) * alignment;
}

bool wsr_buffer_open(wsr_buffer *buffer, ws_device *device, const wsr_tensor *shape, wsr_layout layout,
                     int64_t alignment, ws_error *err)
{
    const bool packed = layout == WSR_PACKED;
    const int64_t row_bytes = (int64_t)wsr_bytes(shape->type, shape->columns);
    *buffer =
        (wsr_buffer){device, .layout = layout, .offset = GUARD_BYTES + (packed ? 0 : (size_t)alignment)};
    buffer->row_stride = packed ? row_bytes : padded(row_bytes, alignment);
    const int64_t expert_bytes = shape->rows * buffer->row_stride;
    buffer->expert_stride = packed ? expert_bytes : padded(expert_bytes, alignment);
    buffer->size = buffer->offset + (size_t)(shape->experts * buffer->expert_stride) + GUARD_BYTES;
    void *memory = NULL;
    const ws_status status = ws_alloc(device, buffer->size, &memory, err);
    buffer->memory = memory;
    return status == WS_OK;
}

void wsr_buffer_close(wsr_buffer *buffer)
{
    if (buffer->memory) ws_free(buffer->device, buffer->memory);
    buffer->memory = NULL;
}

ws_tensor wsr_buffer_argument(const wsr_buffer *buffer)
{
    if (buffer->layout == WSR_PACKED) return (ws_tensor){buffer->memory + buffer->offset, 0, 0};
    return (ws_tensor){buffer->memory + buffer->offset, buffer->row_stride, buffer->expert_stride};
}

bool wsr_device_fill(ws_device *device, uint8_t *to, uint8_t byte, size_t size, ws_error *err)
{
    const size_t step = size < FILL_BYTES ? size : FILL_BYTES;
    uint8_t *bytes = memset(wsr_allocate((int64_t)step, 1), byte, step);
    bool done = true;
    for (size_t at = 0; done && at < size; at += step)
        done =
            ws_copy(device, to + at, bytes, size - at < step ? size - at : step, WS_TO_DEVICE, err) == WS_OK;
    free(bytes);
    return done;
}

wsr_image wsr_image_of(const wsr_buffer *buffer, const wsr_tensor *shape, uint8_t guard)
{
    wsr_image image = {.view = *shape};
    const size_t unshared = (size_t)((shape->experts - 1) * buffer->expert_stride);
    const size_t size =
        buffer->size - unshared + (size_t)((wsr_host_rows(shape) - shape->rows) * buffer->row_stride);
    image.bytes = memset(wsr_allocate((int64_t)size, 1), guard, size);
    image.view.data = image.bytes + buffer->offset;
    image.view.row_stride = buffer->row_stride;
    image.view.expert_stride = WSR_EXPERT_SHIFT * buffer->row_stride;
    return image;
}

bool wsr_upload(const wsr_buffer *buffer, const wsr_image *image, ws_error *err)
{
    const wsr_tensor *view = &image->view;
    if (view->experts == 1)
        return ws_copy(buffer->device, buffer->memory, image->bytes, buffer->size, WS_TO_DEVICE, err) ==
               WS_OK;

    const size_t expert_bytes = (size_t)(view->rows * view->row_stride);
    size_t done = 0;
    for (int64_t expert = 0; expert < view->experts; expert++) {
        const size_t start = buffer->offset + (size_t)(expert * buffer->expert_stride);
        if (!wsr_device_fill(buffer->device, buffer->memory + done, image->bytes[0], start - done, err) ||
            ws_copy(buffer->device, buffer->memory + start, wsr_row(view, expert, 0), expert_bytes,
                    WS_TO_DEVICE, err) != WS_OK)
            return false;
        done = start + expert_bytes;
    }
    return wsr_device_fill(buffer->device, buffer->memory + done, image->bytes[0], buffer->size - done, err);
}

bool wsr_guards_match(const wsr_buffer *buffer, const wsr_image *before, const wsr_image *after,
                      ws_error *err)
{
    const wsr_tensor *view = &before->view;
    size_t start = 0;
    for (int64_t row = 0; row <= view->rows; row++) {
        const size_t end =
            row < view->rows ? buffer->offset + (size_t)(row * buffer->row_stride) : buffer->size;
        if (memcmp(before->bytes + start, after->bytes + start, end - start) != 0)
            return row == 0 ? wsr_fail(err, "the bytes before %s were written", view->name)
                            : wsr_fail(err, "the padding after %s[%lld] was written", view->name,
                                       (long long)row - 1);
        start = end + wsr_bytes(view->type, view->columns);
    }
    return true;
}
