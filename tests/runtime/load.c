/* Loads every kernel of a generated bundle on a mock device, and prints where each came from. Then it makes
 * the plans for up to 2^32 tokens, which the mock holds to the drivers' limits. */
#include "bundle_format.h"
#include "session.h"

#include <stdio.h>
#include <string.h>

static ws_status launch_at_each_size(session *s, const char *name)
{
    static _Alignas(256) char memory[1]; /* the mock does not run these kernels */
    ws_signature signature = {.size = sizeof signature};
    ws_tensor tensors[WSB_MAX_TENSORS];
    for (size_t i = 0; i < WSB_MAX_TENSORS; i++) tensors[i] = (ws_tensor){.data = memory};
    ws_status status = ws_bundle_signature(s->bundle, name, &signature, &s->err);
    for (int power = 0; power <= 32 && !status; power++) {
        ws_launch_args args = {sizeof args, INT64_C(1) << power, tensors, signature.tensor_count,
                               .scratch = memory};
        status = ws_kernel_scratch_size(s->kernel, args.tokens, &args.scratch_size, &s->err);
        if (!status) status = ws_launch(s->kernel, &args, &s->err);
        if (status && power > 16 && strstr(s->err.message, "split the batch")) status = WS_OK;
    }
    return status;
}

int main(int argc, char **argv)
{
    static const char *const origins[] = {"object", "family", "portable"};
    read_arguments(argc, argv);
    session s = {0};
    ws_status status = ws_bundle_open(bundle_path, &s.bundle, &s.err);
    for (size_t i = 0; !status && i < ws_bundle_kernel_count(s.bundle); i++) {
        const char *name = ws_bundle_kernel_name(s.bundle, i);
        ws_kernel_info info = {.size = sizeof info};
        ws_kernel_close(s.kernel);
        status = session_open(&s, name, NULL);
        if (!status) status = ws_kernel_describe(s.kernel, &info, &s.err);
        if (!status)
            printf("%s %s %s%s\n", name, origins[info.origin], info.target, info.cached ? " cached" : "");
        if (!status) status = launch_at_each_size(&s, name);
    }
    if (status) fprintf(stderr, "%s\n", s.err.message);
    session_close(&s);
    return (int)status;
}
