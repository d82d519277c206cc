/* From a model's config.json or GGUF file to the text of a spec. The rules are in gen/lua/models/. */
#ifndef GEN_IMPORT_H
#define GEN_IMPORT_H

#include "gen/status.h"

/* `format`, unless NULL, replaces the expert weights' format. The spec has passed the checks of `build`. The
 * caller frees it. */
gen_status gen_import(const char *path, const char *format, char **spec, gen_error *err);

#endif
