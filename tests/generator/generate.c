/* A host of the generator's library: generate BUNDLE [KEY=VALUE...] < SPEC
 * It prints the warnings and any error, and exits with the ws_status. With `device`, it loads the first
 * kernel.
 */
#include "gen/wavesmith_gen.h"

#include "bundle.h"

#include <locale.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_SPEC = 8 << 20, MAX_THREADS = 16, BROKEN = 100 };

/* The host's own Lua, which the library must neither clash with nor call. */
void lua_newstate(void)
{
    abort();
}

typedef struct call {
    const char *spec;
    const ws_generate_options *options;
    pthread_t thread;
    ws_status status;
    ws_bundle *bundle;
    ws_error err;
} call;

static const char *setting(char **argv, const char *key)
{
    const size_t length = strlen(key);
    for (; *argv; argv++)
        if (strncmp(*argv, key, length) == 0 && (*argv)[length] == '=') return *argv + length + 1;
    return NULL;
}

static void warn(void *context, const char *message)
{
    printf("%s at %.1f: %s\n", (const char *)context, 0.5, message);
}

static void *generate(void *context)
{
    call *one = context;
    one->status = ws_generate(one->spec, one->options, &one->bundle, &one->err);
    return NULL;
}

static ws_status load(ws_bundle *bundle, ws_device *device, ws_error *err)
{
    ws_kernel *kernel;
    ws_kernel_info info = {.size = sizeof info};
    ws_status status = ws_kernel_load(bundle, device, ws_bundle_kernel_name(bundle, 0), NULL, &kernel, err);
    if (status == WS_OK) status = ws_kernel_describe(kernel, &info, err);
    if (status == WS_OK) printf("loaded %s\n", info.target);
    ws_kernel_close(kernel);
    return status;
}

static bool save(const ws_bundle *bundle, const char *path)
{
    FILE *file = fopen(path, "wb");
    if (!file) return false;
    const bool written = fwrite(bundle->bytes, 1, bundle->size, file) == bundle->size;
    return fclose(file) == 0 && written;
}

static bool same(const ws_bundle *a, const ws_bundle *b)
{
    return a && b ? a->size == b->size && memcmp(a->bytes, b->bytes, a->size) == 0 : a == b;
}

int main(int argc, char **argv)
{
    static char spec[MAX_SPEC];
    static call calls[MAX_THREADS];
    spec[fread(spec, 1, sizeof spec - 1, stdin)] = '\0';
    const char *locale = setting(argv, "locale"), *device_name = setting(argv, "device");
    const char *threads = setting(argv, "threads"), *size = setting(argv, "size");
    ws_device *device = NULL;
    if (argc < 2 || (locale && !setlocale(LC_ALL, locale))) return BROKEN;
    if (device_name && ws_device_open(device_name, &device, NULL) != WS_OK) return BROKEN;

    const ws_generate_options options = {.size = size ? strtoul(size, NULL, 10) : sizeof options,
                                         .name = setting(argv, "name"),
                                         .device = device,
                                         .targets = setting(argv, "targets"),
                                         .like = setting(argv, "like"),
                                         .warn = warn,
                                         .warn_context = "warning"};
    const size_t count = threads ? strtoul(threads, NULL, 10) : 1;
    for (size_t i = 0; i < count; i++) {
        calls[i] = (call){.spec = spec, .options = argc > 2 ? &options : NULL};
        if (pthread_create(&calls[i].thread, NULL, generate, &calls[i]) != 0) return BROKEN;
    }
    bool sound = true;
    for (size_t i = 0; i < count; i++) {
        pthread_join(calls[i].thread, NULL);
        sound = sound && same(calls[0].bundle, calls[i].bundle) && !calls[i].bundle == !!calls[i].status;
    }

    ws_status status = calls[0].status;
    if (status == WS_OK) sound = sound && save(calls[0].bundle, argv[1]);
    if (status == WS_OK && device) status = load(calls[0].bundle, device, &calls[0].err);
    if (status != WS_OK) puts(calls[0].err.message);
    for (size_t i = 0; i < count; i++) ws_bundle_close(calls[i].bundle);
    ws_device_close(device);
    return sound ? (int)status : BROKEN;
}
