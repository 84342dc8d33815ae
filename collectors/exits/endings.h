/* What the kernel said of the threads that ended, kept until a sample turns it into rows. */
#pragma once

#include "collectors/tasks/tasks.h"

/* Between two samples. Further ones count as lost. */
enum { MOST_ENDINGS = 1 << 16 };

/* Its texts are in the pool of the endings, and NULL if unknown. */
struct ending {
    struct task_record task; /* its `time` is when it ended, or when hptop heard of that */
    int64_t doubt;           /* how much earlier than `task` says it may have started */
    const char *cgroup, *cgroup_paths, *cmdline;
    struct key origin; /* what later messages know it by */
    unsigned wait_status;
    bool last;     /* of its process */
    bool finished; /* it has had its last turn on a CPU, or nothing more will be heard */
    bool sparse;   /* from taskstats, which knows no priority, CPU or children */
    unsigned held; /* samples that it has waited */
};

/* Zeroed is empty. */
struct endings {
    ARRAY(struct ending) pending;
    struct pool texts;
    struct map unfinished;     /* by origin, the place in `pending` */
    struct map commands[2];    /* by origin, the command lines of this interval and the last */
    ARRAY(struct key) zombies; /* the processes and threads marked as exited that are still there */
    int64_t baseline;          /* the time of the first whole sample */
    int64_t seen, lost;
};

/* Takes over the ending's texts. */
void endings_add(struct endings *endings, const struct ending *ending);
void endings_note_command(struct endings *endings, struct key origin, const struct buffer *cmdline);
/* The latest command line of a process, with a reference for the caller, or NULL. */
const char *endings_command(const struct endings *endings, struct key origin);
void endings_release(struct endings *endings, struct ending *ending);
/* After `pending` was settled: starts the next interval. */
void endings_turn(struct endings *endings);
void endings_free(struct endings *endings);

/* Turns the pending endings into rows, and removes the departed rows that none speaks for. */
void endings_settle(struct endings *endings, struct tasks *tasks);

/* One way to hear of endings. */
struct informant {
    void *state;
    int descriptor;
    void (*drain)(void *state);
    void (*close)(void *state);
};

struct probes;

bool messages_open(struct informant *informant, struct endings *endings, struct tasks *tasks,
                   struct probes *probes, struct error *error);
bool taskstats_open(struct informant *informant, struct endings *endings, struct tasks *tasks,
                    struct error *error);
