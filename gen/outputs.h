/* The one way in which commands write their results. A command replaces only its own earlier output, which it
 * knows by a mark: words that the first line of every such file holds, in every release. */
#ifndef GEN_OUTPUTS_H
#define GEN_OUTPUTS_H

#include "gen/status.h"

#include <stdbool.h>
#include <stddef.h>

typedef struct gen_output {
    const char *path;
    const char *mark; /* NULL where the caller has read the earlier file, and knows it for its own */
    const void *bytes;
    size_t size;
} gen_output;

/* Whether `path` is a plain file whose first line holds `mark`. */
bool gen_is_marked(const char *path, const char *mark);

/* GEN_BAD_INPUT, naming the file, if writing `path` would replace something without the mark. An empty file,
 * a device and a pipe lose nothing. Writing checks this too, so call it only to refuse before long work. */
gen_status gen_check_output(const char *path, const char *mark, gen_error *err);

/* Writes all of the files or none, and none is ever seen half written. A file keeps its mode, a link stays a
 * link, a file that holds these bytes already is left alone, and a device or pipe is written in place. The
 * files' folders must exist. */
gen_status gen_write_outputs(const gen_output *outputs, size_t count, gen_error *err);

/* The same for one file. */
gen_status gen_write_output(const char *path, const char *mark, const void *bytes, size_t size,
                            gen_error *err);

#endif
