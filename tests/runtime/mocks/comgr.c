/* hipRTC's back end, which knows no chip with "99" in its name. */
#include "mock.h"

#include <string.h>

MOCK_API int amd_comgr_get_isa_metadata(const char *name, uint64_t *node)
{
    REQUIRE(strncmp(name, "amdgcn-amd-amdhsa--gfx", 22) == 0);
    *node = 7;
    return strstr(name, "99") ? 2 : 0;
}

MOCK_API int amd_comgr_destroy_metadata(uint64_t node)
{
    REQUIRE(node == 7);
    return 0;
}
