/* hipRTC and NVRTC behind one interface. Neither needs a GPU, and every call is safe from many threads. */
#ifndef WS_RTC_H
#define WS_RTC_H

#include "backend.h"

typedef enum ws_rtc_kind { WS_RTC_HIP, WS_RTC_NVIDIA } ws_rtc_kind;

/* The caller frees both pointers, whatever the status. */
typedef struct ws_rtc_output {
    void *image;
    size_t size;
    char *log; /* the compiler's whole log, or NULL */
} ws_rtc_output;

enum { WS_RTC_ID_SIZE = 64 };

/* Text that changes whenever the compiler's output may. It depends on the machine, so it suits cache keys and
 * not bundles. WS_UNAVAILABLE if the compiler is missing. */
ws_status ws_rtc_id(ws_rtc_kind kind, char *id, size_t capacity, ws_error *err);

/* Reads the job's source, flags and chip. WS_UNAVAILABLE if the compiler is missing or does not know the
 * chip; WS_COMPILE_FAILED, with the start of the log in `err`, if it refuses the source. */
ws_status ws_rtc_compile(ws_rtc_kind kind, const ws_compile_job *job, ws_rtc_output *out, ws_error *err);

#endif
