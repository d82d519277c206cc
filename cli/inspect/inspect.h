/* The two forms of `wavesmith inspect`. */
#ifndef CLI_INSPECT_H
#define CLI_INSPECT_H

#include "wavesmith.h"

struct json_object;

/* All that the bundle holds but its sources and objects, as docs/cli.md describes. The caller puts it. */
struct json_object *inspect_describe(const ws_bundle *bundle);

/* Prints a description for people. */
void inspect_print(struct json_object *bundle);

#endif
