/* Preloaded, it makes the program's ggml answer as another would. OTHER_GGML says in what. */
#define _GNU_SOURCE /* for RTLD_NEXT */
#include "ggml-backend-impl.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#define REAL(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))

static bool differs_in(const char *part)
{
    const char *which = getenv("OTHER_GGML");
    return which && strcmp(which, part) == 0;
}

__attribute__((visibility("default"))) const char *ggml_version(void)
{
    return differs_in("version") ? "0.9.4" : REAL(ggml_version)();
}

__attribute__((visibility("default"))) const char *ggml_op_name(enum ggml_op op)
{
    return REAL(ggml_op_name)(differs_in("operations") && op > GGML_OP_ROPE ? op - 1 : op);
}

__attribute__((visibility("default"))) ggml_backend_reg_t ggml_backend_reg_get(size_t index)
{
    ggml_backend_reg_t reg = REAL(ggml_backend_reg_get)(index);
    if (differs_in("interface")) reg->api_version = GGML_BACKEND_API_VERSION + 1;
    return reg;
}
