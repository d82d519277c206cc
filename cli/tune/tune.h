/* A contest sets candidates against a kernel's default build, which has the choices so far, at some token
 * counts. */
#ifndef CLI_TUNE_H
#define CLI_TUNE_H

#include "cli/bench/session.h"

enum { TUNE_MOST_COUNTS = 64 };

/* A schedule changes every count that it is timed at, and is judged by the geometric mean. A boundary between
 * two variants leaves most of them as they are, and is judged by the total. */
typedef enum tune_kind { TUNE_SCHEDULE, TUNE_BOUNDARY } tune_kind;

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
    double ratio;  /* of its time to the default's, over the token counts */
    bool finalist; /* it has had its rematch */
} tune_candidate;

/* Contests and their candidates lie in shared memory, so that they outlive a child that faults. */
typedef struct tune_contest {
    const char *name;
    tune_kind kind;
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

/* One for each tunable. The texts are borrowed, and the holder frees `items`. */
typedef struct tune_choices {
    gen_choice *items;
    size_t count;
} tune_choices;

struct json_object;

/* Replaces any choice for the same tunable. */
void tune_choices_put(tune_choices *choices, const gen_choice *choice);
/* An entry of a tuning file that gen_tuning_read has taken. `file` may be NULL. */
tune_choices tune_choices_stored(const struct json_object *file, const char *kernel, const char *chip);

typedef enum tune_outcome { TUNE_NO_CONTEST, TUNE_UNCHANGED, TUNE_CHANGED } tune_outcome;

/* Holds the contests of one kind, and puts the winners among `choices`. Returns the exit status. */
int tune_pass(tune_job job, tune_kind kind, tune_choices *choices, tune_outcome *outcome);

/* The number of the default build. */
enum { TUNE_DEFAULT = 0 };

/* Both print any error and return the exit status. Neither starts on a candidate after the deadline, but
 * for each contest's first. */
int tune_build(const tune_job *job);
int tune_trials(const tune_job *job);

/* The path of a build's bundle, for `free`. */
char *tune_bundle(const tune_job *job, size_t number);

#endif
