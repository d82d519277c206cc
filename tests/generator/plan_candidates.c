/* Generates every candidate that `tune` would be offered: plan_candidates SPEC TARGET FOLDER
 * It prints "KERNEL TUNABLE COUNT" for each tunable, and stops at the first refusal. */
#include "gen/gen.h"

#include <stdio.h>
#include <string.h>

enum { MAX_TUNABLES = 128 };

/* Tunables of one kind are tried side by side. A limit decides which tiles there are, so the kinds are not
 * mixed. */
static gen_status plan_kind(gen_spec *spec, gen_build_options options, const gen_tunable *tunables,
                            size_t count, bool limits, gen_error *err)
{
    gen_choice choices[MAX_TUNABLES];
    options.choices = choices;
    for (size_t round = 0;; round++) {
        options.choice_count = 0;
        for (size_t i = 0; i < count; i++) {
            const bool is_limit = strncmp(tunables[i].name, "limit_", strlen("limit_")) == 0;
            if (is_limit == limits && round < tunables[i].candidate_count)
                choices[options.choice_count++] = tunables[i].candidates[round];
        }
        if (!options.choice_count) return GEN_OK;
        const gen_status status = gen_build(spec, &options, NULL, err);
        if (status != GEN_OK) return status;
    }
}

static gen_status plan_kernel(gen_spec *spec, gen_build_options options, gen_error *err)
{
    const gen_tunable *tunables;
    size_t count;
    gen_status status = gen_tunables(spec, options.kernel, options.targets, &tunables, &count, err);
    if (count > MAX_TUNABLES) return gen_fail(err, GEN_FAILED, "%zu tunables", count);
    for (size_t i = 0; i < count; i++)
        printf("%s %s %zu\n", options.kernel, tunables[i].name, tunables[i].candidate_count);
    if (status == GEN_OK) status = plan_kind(spec, options, tunables, count, false, err);
    return status == GEN_OK ? plan_kind(spec, options, tunables, count, true, err) : status;
}

int main(int argc, char **argv)
{
    if (argc != 4) return GEN_BAD_INPUT;
    gen_build_options options = {
        .targets = argv[2], .folder = argv[3], .sources_only = true, .bundle_only = true};
    gen_spec *spec;
    gen_error err;
    gen_status status = gen_spec_open(argv[1], &spec, &err);
    for (size_t i = 0; status == GEN_OK && (options.kernel = gen_spec_kernel(spec, i)); i++)
        status = plan_kernel(spec, options, &err);
    if (status != GEN_OK) fprintf(stderr, "%s\n", err.message);
    gen_spec_close(spec);
    return (int)status;
}
