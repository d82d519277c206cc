/* A contest sets candidates against a kernel's default build, at some token counts. */
#ifndef CLI_TUNE_H
#define CLI_TUNE_H

#include "cli/bench/session.h"

enum { TUNE_MOST_COUNTS = 32 };

typedef enum tune_state {
    TUNE_UNTRIED, /* the time ran out first */
    TUNE_UNFIT,   /* the plan or the compiler refused it */
    TUNE_BUILT,
    TUNE_RUNNING,
    TUNE_FAULTED,
    TUNE_WRONG,
    TUNE_CHECKED,
    TUNE_STATES
} tune_state;

typedef struct tune_candidate {
    const gen_choice *choices;
    size_t choice_count;
    size_t number; /* names its folder */
    tune_state state;
    double ratio;  /* of its time to the default's: the geometric mean over the token counts */
    bool finalist; /* it has had its rematch */
} tune_candidate;

/* Contests and their candidates lie in shared memory, so that they outlive a child that faults. */
typedef struct tune_contest {
    const char *name;
    int64_t tokens[TUNE_MOST_COUNTS];
    size_t token_count;
    tune_candidate *candidates;
    size_t candidate_count;
    double winning_ratio; /* what a candidate must stay under, every time */
    const tune_candidate *winner;
    bool over;
} tune_contest;

typedef struct tune_job {
    const bench_session *session;
    const char *kernel;
    int jobs;
    double deadline; /* on timer_now's clock */
    tune_contest *contests;
    size_t contest_count;
} tune_job;

/* The number of the build with no choices. */
enum { TUNE_DEFAULT = 0 };

/* Both print any error and return the exit status. Neither starts on a candidate after the deadline, but
 * for each contest's first. */
int tune_build(const tune_job *job);
int tune_trials(const tune_job *job);

/* The path of a build's bundle, for `free`. */
char *tune_bundle(const tune_job *job, size_t number);

#endif
