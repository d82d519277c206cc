/* Tensors on the device, with guard bytes round them and between their rows. */
#define _DEFAULT_SOURCE /* for MAP_NORESERVE */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "internal.h"

enum { GUARD_BYTES = 256, FILL_BYTES = 1 << 22, TABLE_ALIGNMENT = 16 };

/* The first odd multiple of `alignment` above `bytes`. */
static int64_t padded(int64_t bytes, int64_t alignment)
{
    return ((bytes / alignment + 1) | 1) * alignment;
}

/* The simulator's memory is the host's, so a whole layer can have its addresses and take no room. */
static bool allocate(wsr_buffer *buffer, ws_error *err)
{
    void *memory = NULL;
    if (buffer->mapped) {
        memory = mmap(NULL, buffer->size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE,
                      -1, 0);
        if (memory == MAP_FAILED) return wsr_fail(err, "cannot reserve %zu bytes of addresses", buffer->size);
    } else if (ws_alloc(buffer->device, buffer->size, &memory, err) != WS_OK) {
        return false;
    }
    buffer->memory = memory;
    return true;
}

/* A table's experts are reversed and swapped in pairs, so that no stride finds them. */
static uint8_t *expert_at(const wsr_buffer *buffer, int64_t expert, int64_t experts)
{
    const int64_t swapped = (expert ^ 1) < experts ? expert ^ 1 : expert;
    const int64_t place = buffer->placement.table ? experts - 1 - swapped : expert;
    return buffer->memory + buffer->offset + place * buffer->expert_stride;
}

static bool make_table(wsr_buffer *buffer, int64_t experts, ws_error *err)
{
    const bool *absent = buffer->placement.absent;
    uint64_t *addresses = wsr_allocate(experts, sizeof *addresses);
    const size_t size = (size_t)experts * sizeof *addresses;
    for (int64_t expert = 0; expert < experts; expert++)
        if (!absent || !absent[expert]) addresses[expert] = (uintptr_t)expert_at(buffer, expert, experts);
    const bool made = ws_alloc(buffer->device, size, &buffer->table, err) == WS_OK &&
                      ws_copy(buffer->device, buffer->table, addresses, size, WS_TO_DEVICE, err) == WS_OK;
    free(addresses);
    return made;
}

bool wsr_buffer_open(wsr_buffer *buffer, ws_device *device, const wsr_tensor *shape, wsr_placement placement,
                     ws_error *err)
{
    const bool packed = placement.layout == WSR_PACKED, spaced = !packed || placement.table;
    const int64_t row_bytes = (int64_t)wsr_bytes(shape->type, shape->columns);
    const int64_t expert_alignment = placement.table ? TABLE_ALIGNMENT : placement.alignment;
    *buffer =
        (wsr_buffer){device, placement, .mapped = placement.ends_only && shape->experts > 1,
                     .offset = GUARD_BYTES + (spaced ? (size_t)expert_alignment : 0), .rows = shape->rows};
    buffer->row_stride = packed ? row_bytes : padded(row_bytes, placement.alignment);
    if (placement.layout == WSR_ROUND_ENDS) buffer->row_stride = row_bytes + placement.alignment;
    const int64_t expert_bytes = shape->rows * buffer->row_stride;
    buffer->expert_stride = spaced ? padded(expert_bytes, expert_alignment) : expert_bytes;
    buffer->size = buffer->offset + (size_t)(shape->experts * buffer->expert_stride) + GUARD_BYTES;
    return allocate(buffer, err) && (!placement.table || make_table(buffer, shape->experts, err));
}

void wsr_buffer_close(wsr_buffer *buffer)
{
    if (buffer->memory && buffer->mapped) munmap(buffer->memory, buffer->size);
    if (buffer->memory && !buffer->mapped) ws_free(buffer->device, buffer->memory);
    if (buffer->table) ws_free(buffer->device, buffer->table);
    *buffer = (wsr_buffer){0};
}

ws_tensor wsr_buffer_argument(const wsr_buffer *buffer)
{
    const bool packed = buffer->placement.layout == WSR_PACKED;
    if (buffer->table)
        return (ws_tensor){buffer->table, packed || buffer->rows == 1 ? 0 : buffer->row_stride, 0};
    if (packed) return (ws_tensor){buffer->memory + buffer->offset, 0, 0};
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
    image.view.expert_stride = shape->expert_stride / shape->row_stride * buffer->row_stride;
    return image;
}

bool wsr_upload(const wsr_buffer *buffer, const wsr_image *image, ws_error *err)
{
    const wsr_tensor *view = &image->view;
    ws_device *device = buffer->device;
    if (view->experts == 1)
        return ws_copy(device, buffer->memory, image->bytes, buffer->size, WS_TO_DEVICE, err) == WS_OK;

    const uint8_t guard = image->bytes[0];
    const size_t rows_bytes = (size_t)(view->rows * view->row_stride);
    bool done = wsr_device_fill(device, buffer->memory, guard, buffer->offset, err) &&
                wsr_device_fill(device, buffer->memory + buffer->size - GUARD_BYTES, guard, GUARD_BYTES, err);
    for (int64_t expert = 0; done && expert < view->experts; expert++) {
        if (buffer->mapped && expert >= WSR_END_EXPERTS && expert < view->experts - WSR_END_EXPERTS) continue;
        uint8_t *start = expert_at(buffer, expert, view->experts);
        done = ws_copy(device, start, wsr_row(view, expert, 0), rows_bytes, WS_TO_DEVICE, err) == WS_OK &&
               wsr_device_fill(device, start + rows_bytes, guard, (size_t)buffer->expert_stride - rows_bytes,
                               err);
    }
    return done;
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
