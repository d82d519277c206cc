#include "support.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { MAX_THREADS = 64 };

typedef struct queue {
    _Atomic int64_t next;
    int64_t count;
    void (*task)(const void *context, int64_t index);
    const void *context;
} queue;

static void *drain(void *argument)
{
    queue *work = argument;
    for (int64_t index = work->next++; index < work->count; index = work->next++)
        work->task(work->context, index);
    return NULL;
}

void wsr_parallel(int64_t count, void (*task)(const void *context, int64_t index), const void *context)
{
    queue work = {0, count, task, context};
    const long cores = count > 1 ? sysconf(_SC_NPROCESSORS_ONLN) : 1; /* which reads a file */
    pthread_t threads[MAX_THREADS];
    int started = 0;
    while (started < MAX_THREADS && started + 1 < cores && started + 1 < count &&
           pthread_create(&threads[started], NULL, drain, &work) == 0)
        started++;
    drain(&work);
    while (started > 0) pthread_join(threads[--started], NULL);
}

void *wsr_allocate(int64_t count, size_t size)
{
    void *memory = calloc(count > 0 ? (size_t)count : 1, size);
    if (memory) return memory;
    (void)fprintf(stderr, "out of memory for %lld items of %zu bytes\n", (long long)count, size);
    exit(4);
}
