/* From a model's folder, config.json or GGUF file to the text of a spec. The rules are in gen/lua/models/. */
#ifndef GEN_IMPORT_H
#define GEN_IMPORT_H

#include "gen/status.h"

/* Words of every imported spec's first line. */
#define GEN_IMPORT_MARK "from `wavesmith import`"

/* `format`, unless NULL, replaces the expert weights' format. The spec has passed the checks of `build`. The
 * caller frees it. */
gen_status gen_import(const char *path, const char *format, char **spec, gen_error *err);

#endif
