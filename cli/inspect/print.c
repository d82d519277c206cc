/* Prints a bundle's description for people. */
#include "cli/inspect/inspect.h"

#include <json-c/json.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

/* A field as text, or NULL where it is null. */
static const char *text(json_object *record, const char *key)
{
    return json_object_get_string(json_object_object_get(record, key));
}

/* NULL past the last. */
static json_object *item(json_object *record, const char *list, size_t index)
{
    return json_object_array_get_idx(json_object_object_get(record, list), index);
}

static int widest(json_object *record, const char *list, const char *key, size_t least)
{
    json_object *next;
    for (size_t i = 0; (next = item(record, list, i)); i++)
        if (strlen(text(next, key)) > least) least = strlen(text(next, key));
    return (int)least;
}

/* "7", "1 to 8" or "9 and up". */
static void print_range(const char *least, const char *most, int width)
{
    int printed = printf("%s", least);
    if (!most)
        printed += printf(" and up");
    else if (strcmp(least, most) != 0)
        printed += printf(" to %s", most);
    printf("%*s", printed < width ? width - printed : 1, "");
}

static void print_variants(json_object *build)
{
    const int width = widest(build, "variants", "name", strlen("variant"));
    printf("    %-*s  %-20s%-28s%s\n", width, "variant", "tokens", "scratch bytes", "launches");
    json_object *variant, *step;
    for (size_t i = 0; (variant = item(build, "variants", i)); i++) {
        printf("    %-*s  ", width, text(variant, "name"));
        print_range(text(variant, "min_tokens"), text(variant, "max_tokens"), 20);
        print_range(text(variant, "min_scratch_bytes"), text(variant, "max_scratch_bytes"), 28);
        for (size_t j = 0; (step = item(variant, "steps", j)); j++)
            printf("%s%s", j ? ", " : "", text(step, "symbol"));
        json_object_object_foreach(json_object_object_get(variant, "alignment"), tensor, bytes)
            printf("; %s aligned to %s", tensor, json_object_get_string(bytes));
        json_object_object_foreach(json_object_object_get(variant, "ends"), ending, multiple)
            printf("; %s ends at a multiple of %s", ending, json_object_get_string(multiple));
        putchar('\n');
    }
}

static void print_entries(json_object *build)
{
    static const char *const columns[][2] = {{"block", "block"},
                                             {"VGPRs", "vgprs"},
                                             {"AGPRs", "agprs"},
                                             {"SGPRs", "sgprs"},
                                             {"LDS bytes", "lds_bytes"},
                                             {"spills", "spills"},
                                             {"private bytes", "private_bytes"},
                                             {"occupancy", "occupancy"},
                                             {"code bytes", "code_bytes"}};
    const size_t count = sizeof columns / sizeof columns[0];
    const int width = widest(build, "entries", "symbol", strlen("entry point"));
    printf("    %-*s", width, "entry point");
    for (size_t c = 0; c < count; c++) printf("  %s", columns[c][0]);
    json_object *entry;
    for (size_t i = 0; (entry = item(build, "entries", i)); i++) {
        printf("\n    %-*s", width, text(entry, "symbol"));
        for (size_t c = 0; c < count; c++)
            printf("  %*s", (int)strlen(columns[c][0]), text(entry, columns[c][1]));
    }
    putchar('\n');
}

static void print_build(json_object *build)
{
    const bool compiled = strcmp(text(build, "object_bytes"), "0") != 0;
    const char *chips = text(build, "chips");
    printf("\n  %s, wave%s: ", text(build, "target"), text(build, "wave"));
    if (compiled) printf("an object of %s bytes, and ", text(build, "object_bytes"));
    printf("a source of %s bytes for %s\n", text(build, "source_bytes"), *chips ? chips : "any chip");
    print_variants(build);
    if (compiled) print_entries(build);
}

static void print_kernel(json_object *kernel)
{
    printf("\n%s \"%s\"", text(kernel, "operation"), text(kernel, "name"));
    json_object *next, *axis;
    for (size_t i = 0; (next = item(kernel, "layers", i)); i++)
        printf("%s%s", i ? ", " : ", for the layers ", json_object_get_string(next));
    putchar('\n');
    const int width = widest(kernel, "tensors", "name", (size_t)widest(kernel, "scalars", "name", 0));
    for (size_t i = 0; (next = item(kernel, "tensors", i)); i++) {
        printf("  %-*s  %-12s  %s [", width, text(next, "name"), text(next, "role"), text(next, "type"));
        for (size_t j = 0; (axis = item(next, "shape", j)); j++)
            printf("%s%s", j ? ", " : "", json_object_get_string(axis));
        puts(json_object_get_boolean(json_object_object_get(next, "table")) ? "], as a table of pointers"
                                                                            : "]");
    }
    for (size_t i = 0; (next = item(kernel, "scalars", i)); i++)
        printf("  %-*s  %-12s  %s\n", width, text(next, "name"), "scalar", text(next, "type"));
    for (size_t i = 0; (next = item(kernel, "builds", i)); i++) print_build(next);
}

void inspect_print(json_object *bundle)
{
    printf("%s: %s bytes, format version %s\n", text(bundle, "name"), text(bundle, "bytes"),
           text(bundle, "version"));
    json_object *kernel;
    for (size_t i = 0; (kernel = item(bundle, "kernels", i)); i++) print_kernel(kernel);
}
