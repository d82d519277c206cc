/* The parts of `wavesmith inspect`. */
#ifndef CLI_INSPECT_H
#define CLI_INSPECT_H

#include "gen/status.h"
#include "wavesmith.h"

struct json_object;

/* All that the bundle holds but its sources and objects, as docs/cli.md describes. The caller puts it. */
struct json_object *inspect_describe(const ws_bundle *bundle);

/* Adds "model" to the description, and gives the same as text for people, which the caller frees. `tokens`
 * may be NULL. */
gen_status inspect_model(const ws_bundle *bundle, struct json_object *description, const char *card,
                         const char *tokens, char **text, gen_error *err);

/* Prints a description for people. */
void inspect_print(struct json_object *bundle);

#endif
