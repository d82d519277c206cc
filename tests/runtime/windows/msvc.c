/* An engine that is built for MSVC's ABI, as C or C++, with no C runtime of its own. Its exit status is 0 if
 * it generated a router and launched it through the typed call of examples/model.lua. */
#include "model.h"
#include "wavesmith_gen.h"

#ifdef __cplusplus
extern "C" {
#endif

void ExitProcess(unsigned status);

static ws_error err;
static ws_generate_options options;
static model_route_args args;

void start(void)
{
    static float logits[128], weights[8];
    static int32_t ids[8];
    ws_bundle *bundle = NULL;
    ws_device *device = NULL;
    ws_kernel *route = NULL;
    ws_status status = ws_device_open(NULL, &device, &err);
    options.size = sizeof options;
    options.device = device;
    if (!status) status = ws_generate("router 'route' { experts = 128, k = 8 }", &options, &bundle, &err);
    if (!status) status = ws_kernel_load(bundle, device, "route", NULL, &route, &err);
    args.tokens = 1;
    args.logits = logits;
    args.ids = ids;
    args.weights = weights;
    if (!status) status = model_route_launch(route, &args, &err);
    ws_kernel_close(route);
    ws_bundle_close(bundle);
    ws_device_close(device);
    ExitProcess((unsigned)status);
}

#ifdef __cplusplus
}
#endif
