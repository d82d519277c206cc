/* As much of POSIX threads as threads.c uses. Debian's winpthreads cannot be linked with the universal C
 * runtime. */
#ifndef PTHREAD_STAND_IN_H
#define PTHREAD_STAND_IN_H

#include <stdatomic.h>
#include <windows.h>

typedef HANDLE pthread_t;
typedef atomic_int pthread_barrier_t; /* the threads still to come; it serves once */

static inline int pthread_create(pthread_t *thread, const void *attributes, void *(*work)(void *),
                                 void *argument)
{
    (void)attributes;
    *thread = CreateThread(NULL, 0, (LPTHREAD_START_ROUTINE)(void (*)(void))work, argument, 0, NULL);
    return *thread == NULL;
}

static inline void pthread_join(pthread_t thread, void **result)
{
    (void)result;
    WaitForSingleObject(thread, INFINITE);
    CloseHandle(thread);
}

static inline void pthread_barrier_init(pthread_barrier_t *barrier, const void *attributes, int count)
{
    (void)attributes;
    atomic_init(barrier, count);
}

static inline void pthread_barrier_wait(pthread_barrier_t *barrier)
{
    for (atomic_fetch_sub(barrier, 1); atomic_load(barrier) > 0;) Sleep(0);
}

#endif
