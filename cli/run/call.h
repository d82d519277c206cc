/* One launch on a device, from tensors on the host and back. */
#ifndef CLI_RUN_CALL_H
#define CLI_RUN_CALL_H

#include "cli/run/arguments.h"

/* Leaves the outputs in the arguments' arrays, and nothing on the device. */
ws_status run_call(ws_device *device, const ws_kernel *kernel, run_arguments *arguments, ws_error *err);

#endif
