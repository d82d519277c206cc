/* Writes a tuning file as `tune` does: write_tuning SPEC, with a line "KERNEL TARGET" of standard input for
 * each entry. It reads the file once at its start, and prints a line then and after each write. */
#include "gen/gen.h"

#include <stdio.h>

int main(int argc, char **argv)
{
    const gen_choice choice = {"batch", 2, {"rows", "waves"}, {4, 2}};
    gen_spec *spec;
    gen_error err;
    gen_status status = gen_spec_open(argv[argc - 1], &spec, &err);
    if (status == GEN_OK) status = gen_tuning_read(spec, NULL, &err);
    char kernel[64], target[64];
    while (status == GEN_OK && puts("ready") >= 0 && !fflush(stdout) &&
           scanf("%63s %63s", kernel, target) == 2) {
        status = gen_tuning_set(spec, kernel, target, &choice, 1, &err);
        if (status == GEN_OK) status = gen_tuning_write(spec, gen_tuning_path(spec), &err);
    }
    if (status != GEN_OK) puts(err.message);
    gen_spec_close(spec);
    return (int)status;
}
