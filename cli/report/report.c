#include "cli/bench/bench.h"
#include "cli/report/card.h"
#include "cli/report/text.h"
#include "host/host.h"

#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#define MARK "# Wavesmith report:"

enum { LARGEST_QUOTE = 16 << 20 };

/* The spec of a report that is given none: each operation, and each way of decoding and multiplying weights.
 */
static const char every_kind[] =
    "router \"route\" { experts = 128, k = 8, score = \"softmax\", renormalize = true }\n"
    "gemm \"dense\" { n = 4096, k = 4096, dtype = \"f16\" }\n"
    "-- Qwen3-30B-A3B in Q4_K_M\n"
    "moe \"layer\" { hidden = 2048, intermediate = 768, router = { experts = 128, k = 8, renormalize = true "
    "},\n"
    "              formats = { gate = \"q4_k\", up = \"q4_k\", down = \"q6_k\" } }\n"
    "experts \"small_floats\" { hidden = 1024, intermediate = 512, experts = 32, k = 4,\n"
    "                         formats = { gate = \"mxfp4\", up = \"mxfp4\", down = \"fp8_block\" } }\n"
    "experts \"grid_and_plain\" { hidden = 1024, intermediate = 512, experts = 32, k = 4,\n"
    "                           formats = { gate = \"iq2_xxs\", up = \"iq2_xxs\", down = \"bf16\" } }\n";

static const char advice[] = "\n## Until it is fixed\n\n"
                             "Load the kernels with `portable` set in `ws_load_options`. The portable "
                             "sources are slower, but use no DPP\n"
                             "move and no matrix instruction. `wavesmith test SPEC --portable` checks them "
                             "on this card. A variant that\n"
                             "fails runs only for the token counts that `wavesmith inspect` gives it, so "
                             "other batch sizes avoid it too.\n";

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

static void write_driver_and_speed(const report *r)
{
    const bool hip = strncmp(r->session->device.name, "hip:", 4) == 0;
    fprintf(r->out, "| %s | %d |\n", hip ? "HIP runtime" : "CUDA driver", r->session->driver_version);
    char *version = NULL;
    size_t size = 0;
    gen_error unread;
    /* Only the driver that AMD ships apart from Linux has a version of its own. */
    if (hip && gen_read_file("/sys/module/amdgpu/version", LARGEST_QUOTE, &version, &size, &unread) == GEN_OK)
        fprintf(r->out, "| amdgpu driver | %.*s |\n", (int)strcspn(version, "\n"), version);
    else if (hip)
        fputs("| amdgpu driver | the system's own |\n", r->out);
    free(version);

    double gbps = 0;
    ws_error err;
    if (report_copy_speed(r->session, &gbps, &err))
        fprintf(r->out, "| a large copy | not measured: %s |\n", err.message);
    else
        fprintf(r->out, "| a large copy | %.0f GB/s |\n", gbps);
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
    if (!session->simulated) write_driver_and_speed(r);
    if (getenv("HSA_OVERRIDE_GFX_VERSION"))
        fputs("| HSA_OVERRIDE_GFX_VERSION | set, so the chip may be another |\n", r->out);
    fprintf(r->out, "| system | %s %s, %s |\n", system.sysname, system.release, system.machine);
}

static int write_instructions(const report *r)
{
    char *text = NULL;
    size_t size = 0, count = 0;
    FILE *lines = gen_allocated(open_memstream(&text, &size));
    const int status = report_instructions(r->session, lines, &count);
    fclose(lines);
    if (status || count) write_section(r, status ? "Instructions: FAILED" : "Instructions: as in sim", text);
    free(text);
    return status;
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
    const int status = table ? bench_write_table(r->session, counts, true, table, table) : GEN_FAILED;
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
    cli_progress("checking instructions", 0, 3);
    const int probed = write_instructions(&r);
    cli_progress("testing", 1, 3);
    const int ran = write_tests(&r), tested = ran ? ran : probed;
    const int timed = write_times(&r, counts);
    if ((tested || timed) && !session->simulated) fputs(advice, r.out);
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

static int report_on(const char *spec, const char *device, bench_counts counts, const char *output)
{
    bench_session session;
    gen_error err;
    int status = bench_session_open(spec, device, &session);
    if (!status) status = cli_check(gen_tuning_read(session.spec, NULL, &err), &err);
    if (!status) {
        char *path =
            output ? gen_format("%s", output) : gen_format("%s.report.md", gen_spec_name(session.spec));
        status = cli_check(gen_check_output(path, MARK, &err), &err);
        if (!status) status = write_report(&session, spec, counts, path);
        free(path);
    }
    bench_session_close(&session);
    return status;
}

static int report_on_every_kind(const char *device, bench_counts counts, const char *output)
{
    char *folder = NULL;
    gen_error err;
    int status = cli_check(gen_temporary_folder(&folder, &err), &err);
    if (status) return status;
    char *spec = gen_format("%s/wavesmith.lua", folder);
    status = cli_check(gen_write_output(spec, NULL, every_kind, strlen(every_kind), &err), &err);
    if (!status) status = report_on(spec, device, counts, output);
    gen_remove_folder(folder);
    free(spec);
    free(folder);
    return status;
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
    if (first == argc) return report_on_every_kind(device, counts, output);
    cli_protect_input(&cli_report, argv[first], output);
    return report_on(argv[first], device, counts, output);
}

const cli_command cli_report = {
    .name = "report",
    .usage = "[SPEC] [options]",
    .summary = "check, test and time this card, and write a report to attach to an issue",
    .details =
        "Checks the card's lane moves and matrix instructions, and tests and times the spec's kernels, or\n"
        "without a spec one of each kind. The report is Markdown, with paths cut down to their last name.\n"
        "If it cannot be written, it is printed.",
    .min_operands = 0,
    .max_operands = 1,
    .run = run,
};
