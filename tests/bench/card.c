/* Gives the runtime's mock of HIP a speed and results that depend on which code object runs.
 *
 *   CARD_SCRIPT  a word for each distinct code object, in the order in which they are first loaded. The last
 *                word serves the rest. A number is the microseconds that a launch takes, and these are quick:
 *                  wrong  its results differ     nan    its results are not finite
 *                  fault  it kills the process   lucky  it is slow after its first timing
 *                With the word "named", a symbol that ends in _cost_A_B takes A, and B for each block.
 *   CARD_MEMORY  a file that keeps that order from one process to the next
 *   CARD_GATE    a pipe that the first load waits at, until its writer closes it */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier): for RTLD_NEXT */
#include "tests/runtime/mocks/mock.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <dlfcn.h>
#include <elf.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_FUNCTIONS = 4096, TO_HOST = 2, QUICK_US = 1, SLOW_US = 900 };

/* NOLINTNEXTLINE(bugprone-macro-parentheses): `name` is an identifier */
#define IN_MOCK(name) ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))

static struct {
    const void *function;
    const char *word;
    float start_us, block_us;
} functions[MOST_FUNCTIONS];
static int function_count, loads_of_lucky;
static const char *last_loaded, *last_launched;
static float last_named_us;

static bool is(const char *word, const char *name)
{
    return strncmp(word, name, strlen(name)) == 0;
}

static const char *word_of(const void *image)
{
    Elf64_Ehdr header;
    memcpy(&header, image, sizeof header);
    const uint64_t hash = XXH64(image, header.e_shoff, 0);
    const char *word = getenv("CARD_SCRIPT"), *path = getenv("CARD_MEMORY");
    FILE *memory = word && path ? fopen(path, "a+") : NULL;
    if (!memory) abort();
    uint64_t seen = ~hash;
    while (fread(&seen, sizeof seen, 1, memory) == 1 && seen != hash) {
        const char *space = strchr(word, ' ');
        if (space) word = space + 1;
    }
    if (seen != hash) fwrite(&hash, sizeof hash, 1, memory);
    fclose(memory);
    return word;
}

MOCK_API int hipModuleLoadData(void **module, const void *image)
{
    const char *path = getenv("CARD_GATE");
    FILE *gate = path ? fopen(path, "r") : NULL;
    if (gate && remove(path) == 0 && fgetc(gate) != EOF) abort();
    if (gate) fclose(gate);
    last_loaded = word_of(image);
    loads_of_lucky += is(last_loaded, "lucky");
    return IN_MOCK(hipModuleLoadData)(module, image);
}

MOCK_API int hipModuleGetFunction(void **function, void *module, const char *symbol)
{
    const int result = IN_MOCK(hipModuleGetFunction)(function, module, symbol);
    if (function_count == MOST_FUNCTIONS) abort();
    functions[function_count].function = *function;
    const char *cost = strstr(symbol, "_cost_");
    char *end = NULL;
    functions[function_count].start_us = cost ? strtof(cost + strlen("_cost_"), &end) : 0;
    functions[function_count].block_us = end ? strtof(end + 1, NULL) : 0;
    functions[function_count++].word = last_loaded;
    return result;
}

MOCK_API int hipModuleLaunchKernel(void *function, unsigned x, unsigned y, unsigned z, unsigned block_x,
                                   unsigned block_y, unsigned block_z, unsigned lds, void *stream,
                                   void **params, void **extra)
{
    int newest = function_count - 1;
    while (functions[newest].function != function) newest--;
    last_launched = functions[newest].word;
    last_named_us = functions[newest].start_us + functions[newest].block_us * (float)x;
    if (is(last_launched, "fault")) raise(SIGKILL);
    return IN_MOCK(hipModuleLaunchKernel)(function, x, y, z, block_x, block_y, block_z, lds, stream, params,
                                          extra);
}

/* The mock's clock counts launches. */
MOCK_API int hipEventElapsedTime(float *ms, void *start, void *end)
{
    const int result = IN_MOCK(hipEventElapsedTime)(ms, start, end);
    float us = is(last_launched, "named") ? last_named_us : strtof(last_launched, NULL);
    if (us == 0) us = is(last_launched, "lucky") && loads_of_lucky > 1 ? SLOW_US : QUICK_US;
    *ms *= us / 1000;
    return result;
}

MOCK_API int hipMemcpyDtoD(void *to, const void *from, size_t bytes)
{
    if ((const char *)from + bytes > (const char *)to) abort();
    memcpy(to, from, bytes);
    return 0;
}

MOCK_API int hipMemcpy(void *to, const void *from, size_t bytes, int kind)
{
    (void)from;
    if (kind != TO_HOST) return 0;
    memset(to, is(last_launched, "nan") ? 0xFF : 0x3C, bytes);
    if (is(last_launched, "wrong")) ((char *)to)[bytes - 1] = 0x40; /* in the last row alone */
    return 0;
}
