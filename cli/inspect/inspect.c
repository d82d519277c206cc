/* `wavesmith inspect`: what a bundle holds. */
#include "cli/inspect/inspect.h"
#include "cli/cli.h"

#include <json-c/json.h>
#include <stdio.h>
#include <stdlib.h>

static int run(int argc, char **argv)
{
    const char *json = NULL, *card = NULL, *tokens = NULL;
    const cli_option options[] = {
        {"json", 0, NULL, "print JSON, for programs", &json},
        {"card", 0, "NAME", "model the times on this card, such as rx7900xtx, or on a chip's usual one",
         &card},
        {"tokens", 0, "A,B-C", "the token counts to model (default: some for each variant)", &tokens},
        {0}};
    const int first = cli_parse(&cli_inspect, argc, argv, options);
    if (tokens && !card) cli_usage_error(&cli_inspect, "--tokens needs --card");

    ws_bundle *bundle;
    ws_error why;
    const ws_status opened = ws_bundle_open(argv[first], &bundle, &why);
    if (opened != WS_OK) return cli_check_runtime(opened, &why);
    json_object *description = inspect_describe(bundle);
    char *model = NULL;
    gen_error err;
    const gen_status status = card ? inspect_model(bundle, description, card, tokens, &model, &err) : GEN_OK;
    if (!status && json)
        puts(json_object_to_json_string_ext(description, JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED));
    else if (!status && card)
        puts(model);
    else if (!status)
        inspect_print(description);
    free(model);
    json_object_put(description);
    ws_bundle_close(bundle);
    return cli_check(status, &err);
}

const cli_command cli_inspect = {
    .name = "inspect",
    .usage = "BUNDLE [--json] [--card NAME]",
    .summary = "show what a bundle holds, or model its speed",
    .details = "Shows each kernel's tensors and scalars and, for each target, its variants with their token\n"
               "ranges and scratch, and each entry point's registers, LDS, spills, occupancy and size.\n"
               "With --card it shows each variant's modelled time, its share of the card's limit, and what\n"
               "bounds each launch.",
    .min_operands = 1,
    .max_operands = 1,
    .run = run,
};
