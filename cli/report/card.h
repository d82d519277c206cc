/* What a report finds out about the card itself. */
#ifndef CLI_REPORT_CARD_H
#define CLI_REPORT_CARD_H

#include "cli/bench/session.h"

#include <stdio.h>

/* Runs each instruction of templates/probes on the device and in `sim`, and writes which ones differ. Returns
 * the exit status, and in `count` how many there are: a chip that is not AMD's has none. */
int report_instructions(const bench_session *session, FILE *out, size_t *count);

/* The GB/s of a large copy, with reads and writes counted. */
ws_status report_copy_speed(const bench_session *session, double *gbps, ws_error *err);

#endif
