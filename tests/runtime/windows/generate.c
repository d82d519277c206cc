/* Generates a spec's bundle for a mock device, in a locale with a decimal comma, and loads its kernels. The
 * JIT cache then holds their sources. */
#include "wavesmith_gen.h"

#include <locale.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    if (argc != 3 || !setlocale(LC_ALL, argv[1])) return 9;
    ws_error err = {""};
    ws_bundle *bundle = NULL;
    ws_device *device = NULL;
    ws_status status = ws_device_open(NULL, &device, &err);
    const ws_generate_options options = {.size = sizeof options, .device = device};
    if (!status) status = ws_generate(argv[2], &options, &bundle, &err);
    for (size_t i = 0; !status && i < ws_bundle_kernel_count(bundle); i++) {
        ws_kernel *kernel;
        status = ws_kernel_load(bundle, device, ws_bundle_kernel_name(bundle, i), NULL, &kernel, &err);
        ws_kernel_close(kernel);
    }
    printf("%.1f %s\n", 0.5, err.message);
    ws_bundle_close(bundle);
    ws_device_close(device);
    return (int)status;
}
