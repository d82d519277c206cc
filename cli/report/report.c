#include "cli/bench/bench.h"
#include "cli/report/text.h"
#include "host/host.h"

#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#define MARK "# Wavesmith report:"

enum { LARGEST_QUOTE = 16 << 20 };

typedef struct report {
    const bench_session *session;
    const char *spec;
    FILE *out;
} report;

static void write_section(const report *r, const char *title, const char *text)
{
    fprintf(r->out, "\n## %s\n\n", title);
    report_quote(r->out, text, REPORT_PLAIN, r->spec);
}

static void write_file_section(const report *r, const char *title, const char *path, report_language language)
{
    char *text = NULL;
    size_t size = 0;
    gen_error err;
    const gen_status status = gen_read_file(path, LARGEST_QUOTE, &text, &size, &err);
    fprintf(r->out, "\n## %s\n\n", title);
    report_quote(r->out, status ? err.message : text, status ? REPORT_PLAIN : language, r->spec);
    free(text);
}

/* The host's name stays out. */
static void write_machine(const report *r)
{
    const bench_session *session = r->session;
    const ws_device_info *device = &session->device;
    struct utsname system = {0};
    uname(&system);
    fprintf(r->out, MARK " %s on %s\n\n", gen_spec_name(session->spec), device->chip);
    if (session->simulated) fputs("This ran in the simulator, and on no GPU.\n\n", r->out);
    fprintf(r->out, "| | |\n|---|---|\n| Wavesmith | %s |\n| device | %s, %s |\n", ws_version(), device->name,
            device->product);
    fprintf(r->out, "| chip | %s, %u multiprocessors |\n", device->chip, device->multiprocessors);
    if (device->wave) fprintf(r->out, "| wave | %u lanes |\n", device->wave);
    fprintf(r->out, "| code | %s |\n",
            session->known_chip ? "generated for this chip" : "the portable sources");
    if (!session->simulated) fprintf(r->out, "| driver version | %d |\n", session->driver_version);
    if (getenv("HSA_OVERRIDE_GFX_VERSION"))
        fputs("| HSA_OVERRIDE_GFX_VERSION | set, so the chip may be another |\n", r->out);
    fprintf(r->out, "| system | %s %s, %s |\n", system.sysname, system.release, system.machine);
}

static int write_tests(const report *r)
{
    const char *argv[] = {"/proc/self/exe", "test", "--device", r->session->device.name, "--", r->spec, NULL};
    ws_host_outcome outcome;
    const int error = ws_host_run(argv, NULL, 0, &outcome);
    char *text = error ? gen_format("%s", strerror(error)) : gen_format("%s%s", outcome.output, outcome.log);
    const int status = error || outcome.exit_status > GEN_FAILED ? GEN_FAILED : outcome.exit_status;
    write_section(r, status ? "Tests: FAILED" : "Tests: passed", text);
    free(text);
    ws_host_outcome_free(&outcome);
    return status;
}

static int write_times(const report *r, bench_counts counts)
{
    /* A file and not memory, since child processes write the rows. */
    char *path = gen_format("%s/times.txt", r->session->folder);
    FILE *table = fopen(path, "a");
    const int status = table ? bench_write_table(r->session, counts, table, table) : GEN_FAILED;
    if (table) fclose(table);
    write_file_section(r, status ? "Times: FAILED" : "Times", path, REPORT_PLAIN);
    free(path);
    return status;
}

/* A failure belongs in the report, so it does not stop the writing. */
static int write_report(const bench_session *session, const char *spec, bench_counts counts, const char *path)
{
    char *text = NULL;
    size_t size = 0;
    const report r = {session, spec, gen_allocated(open_memstream(&text, &size))};
    write_machine(&r);
    cli_progress("testing", 0, 2);
    const int tested = write_tests(&r);
    const int timed = write_times(&r, counts);
    write_file_section(&r, "Spec", spec, REPORT_LUA);
    const char *tuning = gen_tuning_path(session->spec);
    if (access(tuning, F_OK) == 0) write_file_section(&r, "Tuning", tuning, REPORT_PLAIN);
    fclose(r.out);

    gen_error err;
    const int written = cli_check(gen_write_output(path, MARK, text, size, &err), &err);
    if (written)
        fputs(text, stdout);
    else
        printf("wrote %s: the tests %s, and the timing %s\n", path, tested ? "FAILED" : "passed",
               timed ? "FAILED" : "ran");
    free(text);
    if (written) return written;
    return tested ? tested : timed;
}

static int run(int argc, char **argv)
{
    const char *device = NULL, *tokens = NULL, *output = NULL;
    const cli_option options[] = {{"device", 'd', "D", BENCH_DEVICE_HELP, &device},
                                  {"tokens", 0, "A,B", BENCH_TOKENS_HELP, &tokens},
                                  {"output", 'o', "FILE", "the report (default: NAME.report.md)", &output},
                                  {0}};
    const int first = cli_parse(&cli_report, argc, argv, options);
    const bench_counts counts = bench_parse_counts(&cli_report, tokens);
    cli_protect_input(&cli_report, argv[first], output);

    bench_session session;
    gen_error err;
    int status = bench_session_open(argv[first], device, &session);
    if (!status) status = cli_check(gen_tuning_read(session.spec, NULL, &err), &err);
    if (!status) {
        char *named =
            output ? gen_format("%s", output) : gen_format("%s.report.md", gen_spec_name(session.spec));
        status = cli_check(gen_check_output(named, MARK, &err), &err);
        if (!status) status = write_report(&session, argv[first], counts, named);
        free(named);
    }
    bench_session_close(&session);
    return status;
}

const cli_command cli_report = {
    .name = "report",
    .usage = "SPEC [options]",
    .summary = "test and time a spec, and write a report to attach to an issue",
    .details = "The report is Markdown. It holds the card, the tests' results, the times, the spec and its\n"
               "tuning file. Paths are cut down to their last name. If it cannot be written, it is printed.",
    .min_operands = 1,
    .max_operands = 1,
    .run = run,
};
