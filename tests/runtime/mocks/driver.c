#include "mock.h"

#include "elf64.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { NO_BINARY_FOR_GPU = 209, INVALID_HANDLE = 400, NOT_FOUND = 500, OUT_OF_MEMORY = 2 };
enum { BUFFER_ALIGNMENT = 256, MEMORY_BYTES = 1 << 28, BUFFER_TAG = 0x6d6f636b };

typedef struct module {
    int device;
    const char *image; /* the caller's, as in HIP */
    char *copy;
    size_t size;
    mock_function *functions;
} module;

struct mock_function {
    mock_function *next;
    const module *owner;
    char symbol[128];
    char arg_bytes[MOCK_MAX_ARGS + 1]; /* a digit each; only synthetic images state them */
    unsigned lds_limit;
};

typedef struct buffer {
    int tag, device;
    size_t bytes;
    void *block; /* from malloc */
} buffer;

static atomic_int held;
static bool logging;

mock_thread *mock_this_thread(void)
{
    static _Thread_local mock_thread state;
    return &state;
}

int mock_held(void)
{
    return atomic_load_explicit(&held, memory_order_relaxed);
}

void mock_hold(int change)
{
    const int before = atomic_fetch_add_explicit(&held, change, memory_order_relaxed);
    REQUIRE(before + change >= 0);
}

__attribute__((constructor)) static void start(void)
{
    logging = getenv("MOCK_LOG") != NULL;
}

__attribute__((destructor)) static void finish(void)
{
    REQUIRE(mock_held() == 0);
}

bool mock_fails(void)
{
    mock_thread *thread = mock_this_thread();
    if (!thread->calls_until_failure) return false;
    return --thread->calls_until_failure == 0;
}

int mock_device_count(void)
{
    const char *list = getenv("MOCK_DEVICES");
    int count = list && *list;
    for (; list && *list; list++) count += *list == ',';
    return count;
}

void mock_chip(int device, char *name, size_t capacity)
{
    const char *list = getenv("MOCK_DEVICES");
    REQUIRE(list && device >= 0 && device < mock_device_count());
    while (device--) list += strcspn(list, ",") + 1;
    snprintf(name, capacity, "%.*s", (int)strcspn(list, ","), list);
}

/* The drivers get no length, and take it from the section table. */
static size_t image_size(const char *image)
{
    ws_elf_header header;
    memcpy(&header, image, sizeof header);
    REQUIRE(memcmp(header.identity, WS_ELF_START, WS_ELF_START_BYTES) == 0);
    return header.sections_offset + header.section_count * sizeof(ws_elf_section);
}

/* What follows the first `text` in the bytes, or NULL. */
static const char *after_text(const char *bytes, size_t size, const char *text)
{
    const size_t length = strlen(text);
    for (size_t at = 0; at + length <= size; at++)
        if (bytes[at] == text[0] && memcmp(bytes + at, text, length) == 0) return bytes + at + length;
    return NULL;
}

static const char *find_text(const module *loaded, const char *text)
{
    return after_text(loaded->copy, loaded->size, text);
}

/* NVRTC 12 names the chip only by its number, in the low byte of the ELF header's flags. */
static bool is_for_chip(const void *image, size_t size, const char *chip)
{
    enum { FLAGS_AT = 48 };
    char numbered[16];
    snprintf(numbered, sizeof numbered, "sm_%d",
             size > FLAGS_AT ? ((const unsigned char *)image)[FLAGS_AT] : 0);
    return after_text(image, size, chip) || strcmp(numbered, chip) == 0;
}

int mock_load(int device, void **out, const void *image)
{
    REQUIRE(out && image && !mock_this_thread()->capturing);
    if (mock_fails()) return MOCK_FAILURE;
    char chip[64];
    mock_chip(device, chip, sizeof chip);
    chip[strcspn(chip, ":")] = '\0';
    const size_t size = image_size(image);
    if (!is_for_chip(image, size, chip)) return NO_BINARY_FOR_GPU;

    module *loaded = malloc(sizeof *loaded);
    char *copy = malloc(size);
    REQUIRE(loaded && copy);
    *loaded = (module){.device = device, .image = image, .copy = memcpy(copy, image, size), .size = size};
    mock_log("load %d %s\n", device, chip);
    mock_hold(1);
    *out = loaded;
    return 0;
}

int mock_unload(int device, void *handle)
{
    module *loaded = handle;
    REQUIRE(loaded && loaded->device == device && !mock_this_thread()->capturing);
    REQUIRE(memcmp(loaded->image, loaded->copy, loaded->size) == 0);
    for (mock_function *next, *function = loaded->functions; function; function = next) {
        next = function->next;
        free(function);
    }
    free(loaded->copy);
    free(loaded);
    mock_hold(-1);
    return 0;
}

int mock_find(int device, void **out, void *handle, const char *symbol, unsigned lds_limit)
{
    module *loaded = handle;
    REQUIRE(out && loaded && symbol && *symbol && loaded->device == device && !mock_this_thread()->capturing);
    if (mock_fails()) return MOCK_FAILURE;
    const char *after = find_text(loaded, symbol);
    if (!after) return NOT_FOUND;

    mock_function *function = malloc(sizeof *function);
    REQUIRE(function);
    *function = (mock_function){.next = loaded->functions, .owner = loaded, .lds_limit = lds_limit};
    snprintf(function->symbol, sizeof function->symbol, "%s", symbol);
    if (*after == '(') {
        snprintf(function->arg_bytes, sizeof function->arg_bytes, "%.*s", (int)strspn(after + 1, "48"),
                 after + 1);
        function->lds_limit -= 256;
    }
    *out = loaded->functions = function;
    return 0;
}

int mock_owner(const mock_function *function)
{
    REQUIRE(function);
    return function->owner->device;
}

unsigned mock_lds_limit(const mock_function *function)
{
    return function->lds_limit;
}

int mock_allow_lds(void *function, unsigned bytes)
{
    if (mock_fails()) return MOCK_FAILURE;
    ((mock_function *)function)->lds_limit = bytes;
    return 0;
}

void mock_replay(const mock_launch *launch)
{
    if (strcmp(launch->symbol, "axpy") != 0) return;
    struct {
        const char *x;
        int64_t x_stride;
        char *y;
        int64_t y_stride, tokens;
        float factor;
    } args;
    memcpy(&args, launch->args, sizeof args);
    const float constant = strtof(find_text(launch->function->owner, "constant="), NULL);
    for (int64_t row = 0; row < args.tokens && row < 4 * (int64_t)launch->grid[0]; row++) {
        const float *x = (const void *)(args.x + row * args.x_stride);
        float *y = (void *)(args.y + row * args.y_stride);
        for (int i = 0; i < 8; i++) y[i] += args.factor * x[i] + constant;
    }
}

int mock_queue(int device, mock_launch launch, void **params, void **extra)
{
    mock_thread *thread = mock_this_thread();
    const mock_function *function = launch.function;
    const unsigned *grid = launch.grid;
    REQUIRE(mock_owner(function) == device && params && !extra);
    REQUIRE(launch.block >= 1 && launch.block <= 1024 && launch.dynamic_lds <= function->lds_limit);
    REQUIRE(grid[0] >= 1 && grid[1] >= 1 && grid[2] >= 1);
    REQUIRE(grid[0] <= INT32_MAX && grid[1] <= 65535 && grid[2] <= 65535);
    REQUIRE((double)grid[0] * grid[1] * grid[2] * launch.block <= UINT32_MAX);
    REQUIRE(!thread->copy_pending || !launch.stream);
    if (launch.stream && launch.stream == thread->foreign_stream) return INVALID_HANDLE;
    if (mock_fails()) return MOCK_FAILURE;

    launch.symbol = function->symbol;
    for (int i = 0; function->arg_bytes[i]; i++)
        memcpy(&launch.args[i], params[i], (size_t)(function->arg_bytes[i] - '0'));
    if (thread->launch_count < MOCK_MAX_LAUNCHES) thread->launches[thread->launch_count] = launch;
    thread->launch_count++;
    if (logging) mock_log("launch %d %s\n", device, launch.symbol);
    if (!thread->capturing) mock_replay(&launch);
    return 0;
}

int mock_alloc(int device, void **pointer, size_t bytes)
{
    REQUIRE(pointer && bytes > 0 && !mock_this_thread()->capturing);
    if (mock_fails()) return MOCK_FAILURE;
    char *block = bytes > MEMORY_BYTES ? NULL : malloc(2 * BUFFER_ALIGNMENT + bytes);
    if (!block) return OUT_OF_MEMORY;
    char *start = block + -(uintptr_t)block % BUFFER_ALIGNMENT;
    *(buffer *)start = (buffer){BUFFER_TAG, device, bytes, block};
    *pointer = memset(start + BUFFER_ALIGNMENT, 0xff, bytes);
    mock_hold(1);
    return 0;
}

static const buffer *buffer_at(int device, const void *pointer)
{
    REQUIRE(pointer && !mock_this_thread()->capturing);
    const buffer *found = (const void *)((const char *)pointer - BUFFER_ALIGNMENT);
    REQUIRE(found->tag == BUFFER_TAG && found->device == device);
    return found;
}

int mock_free(int device, void *pointer)
{
    free(buffer_at(device, pointer)->block);
    mock_hold(-1);
    return 0;
}

int mock_copy(int device, void *to, const void *from, size_t bytes, bool to_device)
{
    REQUIRE(to && from && bytes <= buffer_at(device, to_device ? to : from)->bytes);
    if (mock_fails()) return MOCK_FAILURE;
    memcpy(to, from, bytes);
    mock_this_thread()->copy_pending = to_device;
    return 0;
}

int mock_sync(void)
{
    REQUIRE(!mock_this_thread()->capturing);
    mock_this_thread()->copy_pending = false;
    return mock_fails() ? MOCK_FAILURE : 0;
}
