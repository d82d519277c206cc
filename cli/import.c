#include "gen/import.h"
#include "cli/cli.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static gen_status write_spec(const char *output, const char *spec, gen_error *err)
{
    if (strcmp(output, "-") != 0) return gen_write_output(output, GEN_IMPORT_MARK, spec, strlen(spec), err);
    if (fputs(spec, stdout) >= 0 && fflush(stdout) == 0) return GEN_OK;
    return gen_fail(err, GEN_FAILED, "cannot write to standard output: %s", strerror(errno));
}

static int run(int argc, char **argv)
{
    const char *output = "-", *format = NULL;
    const cli_option options[] = {
        {"output", 'o', "SPEC", "write the spec there, and not to standard output", &output},
        {"format", 0, "F", "the expert weights' format, such as q4_k, in place of the file's", &format},
        {0},
    };
    const char *path = argv[cli_parse(&cli_import, argc, argv, options)];
    cli_protect_input(&cli_import, path, output);

    gen_error err;
    char *spec;
    gen_status status = gen_import(path, format, &spec, &err);
    if (status == GEN_OK) status = write_spec(output, spec, &err);
    free(spec);
    return cli_check(status, &err);
}

const cli_command cli_import = {
    .name = "import",
    .usage = "MODEL [-o SPEC] [--format F]",
    .summary = "write a spec from a model's folder, config.json or GGUF file",
    .details =
        "MODEL is a folder, a config.json, a .gguf file or any part of a split one. Of the weights,\n"
        "only headers are read. -o replaces no file but an earlier imported spec.\n"
        "The spec has one `moe` for each distinct kind of layer. Its comment says what the engine must\n"
        "still do around the layer. Whatever a spec cannot say is refused by name.",
    .min_operands = 1,
    .max_operands = 1,
    .run = run,
};
