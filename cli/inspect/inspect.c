/* `wavesmith inspect`: what a bundle holds. */
#include "cli/inspect/inspect.h"
#include "cli/cli.h"

#include <json-c/json.h>
#include <stdio.h>

static int run(int argc, char **argv)
{
    const char *json = NULL;
    const cli_option options[] = {{"json", 0, NULL, "print JSON, for programs", &json}, {0}};
    const int first = cli_parse(&cli_inspect, argc, argv, options);

    ws_bundle *bundle;
    ws_error err;
    const ws_status status = ws_bundle_open(argv[first], &bundle, &err);
    if (status != WS_OK) return cli_check_runtime(status, &err);
    json_object *description = inspect_describe(bundle);
    if (json)
        puts(json_object_to_json_string_ext(description, JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED));
    else
        inspect_print(description);
    json_object_put(description);
    ws_bundle_close(bundle);
    return GEN_OK;
}

const cli_command cli_inspect = {
    .name = "inspect",
    .usage = "BUNDLE [--json]",
    .summary = "show what a bundle holds",
    .details = "Shows each kernel's tensors and scalars and, for each target, its variants with their token\n"
               "ranges and scratch, and each entry point's registers, LDS, spills, occupancy and size.",
    .min_operands = 1,
    .max_operands = 1,
    .run = run,
};
