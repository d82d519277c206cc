/* An engine that makes its kernel when it starts. */
#include <stdio.h>
#include <wavesmith_gen.h>

int main(void)
{
    ws_error err;
    ws_bundle *bundle;
    const ws_generate_options options = {.size = sizeof options, .targets = "gfx1100"};
    const ws_status status = ws_generate("router 'made' { experts = 8, k = 2 }", &options, &bundle, &err);
    puts(status == WS_OK ? ws_bundle_kernel_name(bundle, 0) : err.message);
    ws_bundle_close(bundle);
    return (int)status;
}
