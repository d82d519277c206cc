/* hipRTC and NVRTC in one library. Its "code" is an ELF file that holds the options and the source.
 * Like hipRTC it crashes on a chip that it does not know, which is any with "99" in its name.
 *
 *   MOCK_COMPILER=hang  logs the compile and never returns */
#include "mock.h"

#include "elf64.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { COMPILATION_FAILED = 6 };

typedef struct program {
    char *source;
    char options[1024];
    const char *log;
} program;

static bool mode_is(const char *name)
{
    const char *mode = getenv("MOCK_COMPILER");
    return mode && strcmp(mode, name) == 0;
}

MOCK_API int hiprtcCreateProgram(void **out, const char *source, const char *name, int headers,
                                 const char **texts, const char **names)
{
    REQUIRE(source && name && !headers && !texts && !names);
    program *p = *out = calloc(1, sizeof *p);
    REQUIRE(p);
    p->source = strdup(source);
    p->log = "";
    return 0;
}

MOCK_API int hiprtcCompileProgram(void *handle, int count, const char **options)
{
    program *p = handle;
    REQUIRE(count >= 1 && !strstr(options[0], "99") && !strchr(options[0], ':'));
    for (int i = 0; i < count; i++) {
        const size_t used = strlen(p->options);
        REQUIRE(options[i][0] == '-' && !strchr(options[i], ' '));
        snprintf(p->options + used, sizeof p->options - used, " %s", options[i]);
    }
    if (strstr(p->source, "#error as asked")) p->log = "kernel.hip:1:2: error: as asked";
    mock_log("compile%s\n", p->options);
    if (*p->log) return COMPILATION_FAILED;
    while (mode_is("hang")) sleep(1);
    return 0;
}

MOCK_API int hiprtcGetProgramLogSize(void *handle, size_t *size)
{
    const program *p = handle;
    *size = strlen(p->log);
    return 0;
}

MOCK_API int hiprtcGetProgramLog(void *handle, char *log)
{
    const program *p = handle;
    for (const char *from = p->log; *from;) *log++ = *from++; /* with no final NUL, as in hipRTC */
    return 0;
}

MOCK_API int hiprtcGetCodeSize(void *handle, size_t *size)
{
    const program *p = handle;
    *size = sizeof(ws_elf_header) + strlen(p->options) + strlen(p->source) + 2;
    return 0;
}

MOCK_API int hiprtcGetCode(void *handle, char *code)
{
    const program *p = handle;
    size_t size;
    hiprtcGetCodeSize(handle, &size);
    const ws_elf_header header = {.identity = WS_ELF_START, .sections_offset = size};
    memcpy(code, &header, sizeof header);
    snprintf(code + sizeof header, size - sizeof header, "%s\n%s", p->options, p->source);
    return 0;
}

MOCK_API int hiprtcDestroyProgram(void **handle)
{
    program *p = *handle;
    free(p->source);
    free(p);
    return 0;
}

MOCK_API int nvrtcVersion(int *major, int *minor)
{
    *major = 13;
    *minor = 0;
    return 0;
}

static const int nvidia_chips[] = {80, 90, 120};

MOCK_API int nvrtcGetNumSupportedArchs(int *count)
{
    *count = sizeof nvidia_chips / sizeof nvidia_chips[0];
    return 0;
}

MOCK_API int nvrtcGetSupportedArchs(int *numbers)
{
    memcpy(numbers, nvidia_chips, sizeof nvidia_chips);
    return 0;
}

MOCK_ALIAS(nvrtcCreateProgram, hiprtcCreateProgram);
MOCK_ALIAS(nvrtcCompileProgram, hiprtcCompileProgram);
MOCK_ALIAS(nvrtcGetProgramLogSize, hiprtcGetProgramLogSize);
MOCK_ALIAS(nvrtcGetProgramLog, hiprtcGetProgramLog);
MOCK_ALIAS(nvrtcGetCUBINSize, hiprtcGetCodeSize);
MOCK_ALIAS(nvrtcGetCUBIN, hiprtcGetCode);
MOCK_ALIAS(nvrtcDestroyProgram, hiprtcDestroyProgram);
