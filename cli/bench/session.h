/* What `bench`, `tune` and `report` start from: a spec, a device and a folder to build in.
 *
 * Only child processes open the device. So a kernel that faults loses that child alone, and this process
 * can fork compilers, which is unsafe once a GPU's driver has started its threads. */
#ifndef CLI_BENCH_SESSION_H
#define CLI_BENCH_SESSION_H

#include "cli/cli.h"

typedef struct bench_session {
    gen_spec *spec;
    ws_device_info device;
    int driver_version; /* 0 on sim */
    bool simulated;
    bool known_chip; /* the target table has it; any other runs the portable sources */
    char *folder;
    const char *like; /* the chip whose schedules to build, or NULL */
} bench_session;

/* Prints any error and returns the exit status. Close the session whatever it returns. */
int bench_session_open(const char *spec, const char *device, bench_session *out);
void bench_session_close(bench_session *session);

/* The options that build for the session's device into `folder`, and the bundle that results, for `free`. */
gen_build_options bench_session_build_options(const bench_session *session, const char *folder);
char *bench_session_bundle(const bench_session *session, const char *folder);

/* Runs `work` in a child. A signal that ends it gives WS_DEVICE_FAILED. */
ws_status bench_in_child(ws_status (*work)(void *context, ws_error *err), void *context, ws_error *err);

/* Zeroed memory in which a child can leave its results. */
void *bench_shared_new(size_t size);
void bench_shared_free(void *memory, size_t size);

#endif
