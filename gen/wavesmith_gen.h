/* Wavesmith's generator, for programs that learn a model's geometry only when they load it.
 *
 * It keeps the runtime's rules: it never forks, exits, prints or touches a file, and it is safe from many
 * threads. Its output does not depend on the locale. Link it with libwavesmith. */
#ifndef WAVESMITH_GEN_H
#define WAVESMITH_GEN_H

#include "wavesmith.h"

#ifdef __cplusplus
extern "C" {
#endif

#if defined(_WIN32) && defined(WS_GEN_EXPORT)
#define WS_GEN_API __declspec(dllexport)
#elif defined(__GNUC__) && !defined(_WIN32)
#define WS_GEN_API __attribute__((visibility("default")))
#else
#define WS_GEN_API
#endif

/* Start from a zeroed struct, and set `size` to its sizeof. */
typedef struct ws_generate_options {
    size_t size;
    /* What messages and the bundle call the spec. NULL: "spec". */
    const char *name;
    /* Makes only the source that this device runs, whatever the spec's targets. */
    const ws_device *device;
    /* Without a device: targets in place of the spec's, as in "gfx1100,gfx942". */
    const char *targets;
    /* An AMD chip, whose tiles, staging and arithmetic the targets get. */
    const char *like;
    /* Gets each warning, and each line that the spec prints, on the calling thread. NULL drops them. */
    void (*warn)(void *context, const char *message);
    void *warn_context;
} ws_generate_options;

/* Makes a bundle of sources from a spec's text, for the JIT to compile at load. `options` may be NULL.
 * A bad spec gives WS_BAD_ARGUMENT, with the line and the field. So does one that passes its limit on memory
 * or on instructions; a single call of a Lua library function, such as a slow pattern match, has no limit on
 * its time. Close the bundle with ws_bundle_close. */
WS_GEN_API ws_status ws_generate(const char *spec, const ws_generate_options *options, ws_bundle **out,
                                 ws_error *err);

#ifdef __cplusplus
}
#endif

#endif
