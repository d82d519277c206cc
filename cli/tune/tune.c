#include "cli/tune/tune.h"

#include "cli/bench/bench.h"
#include "cli/bench/timer.h"
#include "gen/json_table.h"

#include <json-c/json.h>
#include <stdlib.h>
#include <unistd.h>

enum { DEFAULT_SECONDS = 60, MOST_SECONDS = 86400, MOST_JOBS = 1024, MOST_MOVES = 8 };

/* Boundaries go first, so that each schedule is timed at the token counts that it will serve. Faster
 * schedules may then move them again. Each stage may run until that share of the kernel's time has passed. */
static const double BOUNDARIES_END = 0.45, SCHEDULES_END = 0.85;

/* A boundary's candidates lie near it, so one that has moved gets another pass. */
static int move_boundaries(tune_job job, tune_choices *choices, tune_outcome *outcome)
{
    int status = GEN_OK, moves = 0;
    do {
        status = tune_pass(job, TUNE_BOUNDARY, choices, outcome);
    } while (!status && *outcome == TUNE_CHANGED && ++moves < MOST_MOVES && timer_now() < job.deadline);
    if (!status && *outcome == TUNE_CHANGED)
        printf("%s: the boundaries may move further with --resume\n", job.kernel);
    return status;
}

static int tune_kernel(tune_job job, tune_choices *choices)
{
    const double start = timer_now(), seconds = job.deadline - start;
    tune_outcome boundaries = TUNE_NO_CONTEST, schedules = TUNE_NO_CONTEST;
    job.deadline = start + BOUNDARIES_END * seconds;
    int status = move_boundaries(job, choices, &boundaries);
    job.deadline = start + (boundaries == TUNE_NO_CONTEST ? 1 : SCHEDULES_END) * seconds;
    if (!status) status = tune_pass(job, TUNE_SCHEDULE, choices, &schedules);
    job.deadline = start + seconds;
    if (!status && schedules == TUNE_CHANGED) status = move_boundaries(job, choices, &boundaries);
    if (!status && boundaries == TUNE_NO_CONTEST && schedules == TUNE_NO_CONTEST)
        printf("%s: nothing to tune\n", job.kernel);
    return status;
}

/* The file is written before the first kernel, so that a bad path costs no time, and again after each.
 * `earlier` is the file to start from, or NULL. */
static int tune_kernels(tune_job job, const json_object *earlier, const char *path)
{
    gen_spec *spec = job.session->spec;
    const char *chip = job.session->device.chip;
    size_t count = 0;
    while (gen_spec_kernel(spec, count)) count++;
    const double end = job.deadline;
    gen_error err;
    int status = cli_check(gen_tuning_write(spec, path, &err), &err);
    for (size_t i = 0; i < count && !status; i++) {
        const double now = timer_now();
        job.kernel = gen_spec_kernel(spec, i);
        job.deadline = now + (end - now) / (double)(count - i);
        tune_choices choices = tune_choices_stored(earlier, job.kernel, chip);
        status = tune_kernel(job, &choices);
        if (!status && !job.session->simulated) {
            gen_status saved = gen_tuning_set(spec, job.kernel, chip, choices.items, choices.count, &err);
            if (!saved) saved = gen_tuning_write(spec, path, &err);
            status = cli_check(saved, &err);
        }
        free(choices.items);
    }
    if (!status) printf("wrote %s\n", path);
    return status;
}

static int tune_spec(tune_job job, const char *path, bool resume)
{
    const ws_device_info *device = &job.session->device;
    if (!job.session->known_chip)
        return cli_fail(GEN_MISSING,
                        "%s is no known target: it runs the portable sources, which are not tuned",
                        device->chip);
    json_object *earlier = NULL;
    gen_error err;
    gen_status read =
        resume || access(path, F_OK) == 0 ? gen_tuning_read(job.session->spec, path, &err) : GEN_OK;
    if (!read && resume) read = gen_json_read(path, &earlier, &err);
    if (read) return cli_check(read, &err);
    if (job.session->simulated)
        printf("%s: the simulator is no measure of a GPU, so candidates are checked and none is chosen\n",
               device->name);
    else
        printf("%s, %s (%s)\n", device->name, device->product, device->chip);
    const int status = tune_kernels(job, earlier, path);
    json_object_put(earlier);
    return status;
}

static int run(int argc, char **argv)
{
    const char *device = NULL, *output = NULL, *seconds = NULL, *jobs = NULL, *resume = NULL;
    const cli_option options[] = {
        {"device", 'd', "D", BENCH_DEVICE_HELP, &device},
        {"output", 'o', "FILE", "the tuning file (default: NAME.tuning.json beside the spec)", &output},
        {"resume", 0, NULL, "start from that file's choices, and not from the defaults", &resume},
        {"seconds", 0, "N", "about how long to take (default: 60)", &seconds},
        {"jobs", 'j', "N", "compiles at a time (default: one per processor)", &jobs},
        {0}};
    const int first = cli_parse(&cli_tune, argc, argv, options);
    bench_session session;
    const tune_job job = {.session = &session,
                          .jobs = (int)cli_integer(&cli_tune, "--jobs", jobs, 1, MOST_JOBS, 0),
                          .deadline = timer_now() + (double)cli_integer(&cli_tune, "--seconds", seconds, 1,
                                                                        MOST_SECONDS, DEFAULT_SECONDS)};

    int status = bench_session_open(argv[first], device, &session);
    if (!status) status = tune_spec(job, output ? output : gen_tuning_path(session.spec), resume != NULL);
    bench_session_close(&session);
    return status;
}

const cli_command cli_tune = {
    .name = "tune",
    .usage = "SPEC [options]",
    .summary = "choose the fastest schedules for this GPU",
    .details =
        "Compiles each kernel's candidate schedules and boundaries between variants, checks their results\n"
        "against the default's, and times them. A candidate that is faster every time goes into the tuning\n"
        "file, which `build` reads. The file keeps its entries for other kernels and chips.",
    .min_operands = 1,
    .max_operands = 1,
    .run = run,
};
