#include "rtc.h"

#include "error.h"
#include "hash.h"
#include "library.h"
#include "library_names.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_OPTIONS = 64, MAX_FLAG_BYTES = 2048, MAX_VARIABLE_BYTES = 8192, MAX_CHIPS = 256 };

/* The two compilers have the same calls under different names. */
typedef struct rtc_calls {
    int (*create)(void **program, const char *source, const char *name, int headers, const char **texts,
                  const char **names);
    int (*compile)(void *program, int count, const char **options);
    int (*log_size)(void *program, size_t *size);
    int (*log)(void *program, char *text);
    int (*code_size)(void *program, size_t *size);
    int (*code)(void *program, char *image);
    int (*destroy)(void **program);
} rtc_calls;

#define CALL(member) offsetof(rtc_calls, member)

static const ws_symbol hiprtc_symbols[] = {
    {"hiprtcCreateProgram", CALL(create)},       {"hiprtcCompileProgram", CALL(compile)},
    {"hiprtcGetProgramLogSize", CALL(log_size)}, {"hiprtcGetProgramLog", CALL(log)},
    {"hiprtcGetCodeSize", CALL(code_size)},      {"hiprtcGetCode", CALL(code)},
    {"hiprtcDestroyProgram", CALL(destroy)},     {NULL, 0}};

static const ws_symbol nvrtc_symbols[] = {
    {"nvrtcCreateProgram", CALL(create)},       {"nvrtcCompileProgram", CALL(compile)},
    {"nvrtcGetProgramLogSize", CALL(log_size)}, {"nvrtcGetProgramLog", CALL(log)},
    {"nvrtcGetCUBINSize", CALL(code_size)},     {"nvrtcGetCUBIN", CALL(code)},
    {"nvrtcDestroyProgram", CALL(destroy)},     {NULL, 0}};

static const ws_library hip = {WS_HIP_TITLE, &ws_rocm, {WS_HIP_FILES}};
static const ws_library hiprtc = {WS_HIPRTC_TITLE, &ws_rocm, {WS_HIPRTC_FILES}};
static const ws_library comgr = {WS_COMGR_TITLE, &ws_rocm, {WS_COMGR_FILES}};
static const ws_library nvrtc = {WS_NVRTC_TITLE, &ws_cuda, {WS_NVRTC_FILES}};

static ws_status unknown_chip(const ws_library *library, const char *chip, ws_error *err)
{
    return ws_fail(err, WS_UNAVAILABLE, "%s does not know the chip %s; a newer one may", library->title,
                   chip);
}

/* hipRTC crashes if it cannot load comgr, and on a chip that comgr does not know. */
static ws_status prepare_hiprtc(void *handle, const char *chip, ws_error *err)
{
    struct comgr_calls {
        int (*describe)(const char *name, uint64_t *node);
        int (*release)(uint64_t node);
    } calls;
    const ws_symbol symbols[] = {{"amd_comgr_get_isa_metadata", offsetof(struct comgr_calls, describe)},
                                 {"amd_comgr_destroy_metadata", offsetof(struct comgr_calls, release)},
                                 {NULL, 0}};
    const bool is_linked_in = ws_os_library_symbol(handle, symbols[0].name);
    ws_status status = is_linked_in ? WS_OK : ws_library_open(&comgr, handle, &handle, err);
    if (status == WS_OK) status = ws_library_bind(&comgr, handle, symbols, &calls, err);
    if (status != WS_OK) return status;

    char name[128];
    uint64_t node;
    snprintf(name, sizeof name, "amdgcn-amd-amdhsa--%s", chip);
    /* Generic targets need code object v6, and hipRTC exits when it is given one with v5. */
    if (strstr(chip, "generic") || calls.describe(name, &node) != 0) return unknown_chip(&hiprtc, chip, err);
    calls.release(node);
    return WS_OK;
}

/* NVRTC looks for its builtins on the loader's path alone, and not in its own folder. */
static ws_status prepare_nvrtc(void *handle, const char *chip, ws_error *err)
{
    struct nvrtc_calls {
        int (*version)(int *major, int *minor);
        int (*count_chips)(int *count);
        int (*list_chips)(int *numbers);
    } calls;
    const ws_symbol symbols[] = {{"nvrtcVersion", offsetof(struct nvrtc_calls, version)},
                                 {"nvrtcGetNumSupportedArchs", offsetof(struct nvrtc_calls, count_chips)},
                                 {"nvrtcGetSupportedArchs", offsetof(struct nvrtc_calls, list_chips)},
                                 {NULL, 0}};
    const ws_status status = ws_library_bind(&nvrtc, handle, symbols, &calls, err);
    if (status != WS_OK) return status;

    int major = 0;
    int minor = 0;
    char name[64];
    calls.version(&major, &minor);
    snprintf(name, sizeof name, WS_NVRTC_BUILTINS_FORMAT, major, minor);
    /* Some builds have them inside, and the others say so themselves when they are missing. */
    ws_library_open(&(ws_library){name, &ws_cuda, {name}}, handle, &handle, NULL);

    int count = 0;
    int numbers[MAX_CHIPS];
    if (calls.count_chips(&count) || count > MAX_CHIPS || calls.list_chips(numbers)) return WS_OK;
    for (int i = 0; i < count; i++) {
        snprintf(name, sizeof name, "sm_%d", numbers[i]);
        if (strcmp(name, chip) == 0) return WS_OK;
    }
    return unknown_chip(&nvrtc, chip, err);
}

typedef struct compiler {
    const ws_library *library;
    const ws_symbol *symbols;
    const char *chip_option;
    ws_status (*prepare)(void *handle, const char *chip, ws_error *err);
    const ws_library *companion; /* does the compiler's work, and lies beside it */
    const ws_library *driver;    /* where the process has it, its folder holds the matching compiler */
    const char *variables[5];    /* add options behind our back */
} compiler;

static const compiler compilers[] = {
    [WS_RTC_HIP] = {.library = &hiprtc,
                    .symbols = hiprtc_symbols,
                    .chip_option = "--offload-arch=",
                    .prepare = prepare_hiprtc,
                    .companion = &comgr,
                    .driver = &hip,
                    .variables = {"HIPRTC_COMPILE_OPTIONS_APPEND", "HIPRTC_LINK_OPTIONS_APPEND",
                                  "AMD_COMGR_DRIVER_OPTIONS_APPEND", "GPU_ENABLE_WGP_MODE"}},
    [WS_RTC_NVIDIA] =
        {.library = &nvrtc, .symbols = nvrtc_symbols, .chip_option = "-arch=", .prepare = prepare_nvrtc},
};

static void *loaded_driver(const compiler *rtc)
{
    return rtc->driver ? ws_library_loaded(rtc->driver) : NULL;
}

/* Loading a compiler costs more than a whole load from the cache, so it is avoided where possible. */
static ws_status find_file(const compiler *rtc, char path[WS_OS_PATH_MAX], ws_error *err)
{
    if (ws_library_locate(rtc->library, loaded_driver(rtc), path)) return WS_OK;
    void *handle;
    const ws_status status = ws_library_open(rtc->library, loaded_driver(rtc), &handle, err);
    if (status != WS_OK) return status;
    if (ws_os_path_of_library(handle, path)) return WS_OK;
    return ws_fail(err, WS_UNAVAILABLE, "cannot find the file that holds %s", rtc->library->title);
}

static void add_file(ws_digest *digest, const char *path)
{
    ws_os_file_info info;
    ws_os_file_describe(path, &info);
    ws_digest_add(digest, &info.size, sizeof info.size);
    ws_digest_add(digest, &info.modified, sizeof info.modified);
}

/* hiprtcVersion is a constant, so a compiler is known by the sizes and dates of its files. */
ws_status ws_rtc_id(ws_rtc_kind kind, char *id, size_t capacity, ws_error *err)
{
    const compiler *rtc = &compilers[kind];
    char path[WS_OS_PATH_MAX];
    char companion[WS_OS_PATH_MAX];
    const ws_status status = find_file(rtc, path, err);
    if (status != WS_OK) return status;

    ws_digest digest = {0};
    add_file(&digest, path);
    ws_os_cut_name(path);
    if (rtc->companion && ws_library_in_folder(rtc->companion, path, companion)) add_file(&digest, companion);
    for (const char *const *name = rtc->variables; *name; name++) {
        char value[MAX_VARIABLE_BYTES];
        if (ws_os_variable(*name, value, sizeof value) >= sizeof value)
            return ws_fail(err, WS_COMPILE_FAILED, "%s passes %d bytes", *name, MAX_VARIABLE_BYTES - 1);
        ws_digest_add_text(&digest, value);
    }
    ws_digest_print(digest, id, capacity);
    return WS_OK;
}

typedef struct option_list {
    char text[MAX_FLAG_BYTES];
    const char *items[MAX_OPTIONS];
    int count;
} option_list;

static bool split_options(const compiler *rtc, const ws_compile_job *job, option_list *out)
{
    out->count = 0;
    const int length =
        snprintf(out->text, sizeof out->text, "%s%s %s", rtc->chip_option, job->chip, job->flags);
    if (length >= MAX_FLAG_BYTES) return false;
    for (char *word = out->text; *word; word += strspn(word, " ")) {
        if (out->count == MAX_OPTIONS) return false;
        out->items[out->count++] = word;
        word += strcspn(word, " ");
        if (*word) *word++ = '\0';
    }
    return true;
}

/* hipRTC's log has no final NUL. */
static char *read_log(const rtc_calls *calls, void *program)
{
    size_t size = 0;
    if (calls->log_size(program, &size) != 0 || size <= 1) return NULL;
    char *log = calloc(size + 1, 1);
    if (log) calls->log(program, log);
    return log;
}

static ws_status read_code(const rtc_calls *calls, void *program, ws_rtc_output *out, ws_error *err)
{
    if (calls->code_size(program, &out->size) != 0 || out->size == 0)
        return ws_fail(err, WS_COMPILE_FAILED, "the compiler made no code");
    out->image = malloc(out->size);
    if (!out->image) return ws_fail(err, WS_NO_MEMORY, "out of memory for compiled code");
    if (calls->code(program, out->image) != 0)
        return ws_fail(err, WS_COMPILE_FAILED, "the compiler did not hand over its code");
    return WS_OK;
}

static ws_status compile(const compiler *rtc, void *handle, const ws_compile_job *job, ws_rtc_output *out,
                         ws_error *err)
{
    const char *title = rtc->library->title;
    option_list options;
    if (!split_options(rtc, job, &options))
        return ws_fail(err, WS_COMPILE_FAILED, "the compiler's flags pass %d options or %d bytes",
                       MAX_OPTIONS, MAX_FLAG_BYTES);
    rtc_calls calls;
    ws_status status = ws_library_bind(rtc->library, handle, rtc->symbols, &calls, err);
    if (status != WS_OK) return status;
    void *program = NULL;
    int code = calls.create(&program, job->source, "kernel.hip", 0, NULL, NULL);
    if (code != 0) return ws_fail(err, WS_UNAVAILABLE, "%s cannot start (error %d)", title, code);

    code = calls.compile(program, options.count, options.items);
    out->log = read_log(&calls, program);
    status = code == 0 ? read_code(&calls, program, out, err)
                       : ws_fail(err, WS_COMPILE_FAILED, "%s failed for %s (error %d): %s", title, job->chip,
                                 code, out->log ? out->log : "it left no log; can TMPDIR be written?");
    calls.destroy(&program);
    return status;
}

ws_status ws_rtc_compile(ws_rtc_kind kind, const ws_compile_job *job, ws_rtc_output *out, ws_error *err)
{
    const compiler *rtc = &compilers[kind];
    *out = (ws_rtc_output){0};
    void *handle;
    ws_status status = ws_library_open(rtc->library, loaded_driver(rtc), &handle, err);
    if (status == WS_OK) status = rtc->prepare(handle, job->chip, err);
    return status == WS_OK ? compile(rtc, handle, job, out, err) : status;
}
