#include "cli/inspect.h"

#include <unistd.h>

#include "base/clock.h"
#include "base/thread.h"
#include "cli/task_control.h"

/* One that is stuck in a read must not keep hptop from ending. */
#define TIME_TO_CLEAN_UP (10 * SECOND)

/* One line for each kind: `X(INSPECT_FILES, inspect_files)`, where that is an inspection_work. */
#define EACH_INSPECTION(X) \
    X(INSPECT_WAITS, inspect_waits) \
    X(INSPECT_PROFILE, inspect_profile) \
    X(INSPECT_SYSCALLS, inspect_syscalls) \
    X(INSPECT_FILES, inspect_files) \
    X(INSPECT_MEMORY, inspect_memory) \
    /* end */

#define DECLARE(kind, work) inspection_work work;
#define LIST(kind, work) [kind] = (work),

EACH_INSPECTION(DECLARE)

static inspection_work *const works[INSPECTION_KINDS + 1] = { EACH_INSPECTION(
                                                                  LIST)[INSPECTION_KINDS] = NULL };

struct inspection {
    inspection_work *work;
    struct target target;
    pthread_t thread;
    int stop_bell, result_bell;
    bool ended; /* by the screen */

    pthread_mutex_t lock;
    struct insight latest;
    bool fresh;
};

bool inspection_wait(struct inspection *inspection, struct pollfd *descriptors, size_t count,
                     int64_t until)
{
    struct pollfd *all = allocate(count + 1, sizeof *all);
    struct timespec timeout = clock_timespec(MAX(until - clock_read(CLOCK_MONOTONIC), 0));

    for (size_t i = 0; i < count; i++)
        all[i] = (struct pollfd){ descriptors[i].fd, descriptors[i].events, 0 };
    all[count] = (struct pollfd){ inspection->stop_bell, POLLIN, 0 };
    ppoll(all, count + 1, until == NEVER ? NULL : &timeout, NULL);
    for (size_t i = 0; i < count; i++)
        descriptors[i].revents = all[i].revents;

    bool go_on = !all[count].revents;
    free(all);
    return go_on;
}

int64_t inspection_next_look(int64_t start)
{
    enum { REST_FACTOR = 20 };

    return start + MAX(SECOND, (clock_read(CLOCK_MONOTONIC) - start) * REST_FACTOR);
}

static void move_insight(struct insight *to, struct insight *from)
{
    insight_free(to);
    *to = *from;
    *from = (struct insight){ 0 };
}

void inspection_publish(struct inspection *inspection, struct insight *insight)
{
    pthread_mutex_lock(&inspection->lock);
    move_insight(&inspection->latest, insight);
    inspection->fresh = true;
    pthread_mutex_unlock(&inspection->lock);
    bell_ring(inspection->result_bell);
}

bool inspection_take(struct inspection *inspection, struct insight *insight)
{
    pthread_mutex_lock(&inspection->lock);
    bool fresh = inspection->fresh;
    if (fresh)
        move_insight(insight, &inspection->latest);
    inspection->fresh = false;
    pthread_mutex_unlock(&inspection->lock);
    return fresh;
}

static void *run(void *context)
{
    struct inspection *inspection = context;
    struct insight failure = { 0 };
    struct error error;

    if (!inspection->work(inspection, &inspection->target, &error)) {
        sheets_add_note(&failure.sheets, "%s", error.message);
        inspection_publish(inspection, &failure);
    }
    return NULL;
}

static bool aim(struct target *target, const struct pick *pick, struct error *error)
{
    if (!target_init(target, pick->cgroup ? TARGET_CGROUP : TARGET_TASKS, error))
        return false;
    if (pick->cgroup) {
        target->cgroup = copy_text(pick->cgroup);
        return true;
    }

    int process = task_open(pick, error);
    if (process < 0)
        return false;
    close(process);
    ARRAY_PUSH(pick->entity == ENTITY_THREAD ? &target->tids : &target->pids, (pid_t)pick->key.id);
    return target->host->own_pids ||
           fail(error, "that cannot be done while /proc belongs to another PID namespace");
}

static void free_inspection(struct inspection *inspection)
{
    insight_free(&inspection->latest);
    target_free(&inspection->target);
    if (inspection->stop_bell >= 0)
        close(inspection->stop_bell);
    pthread_mutex_destroy(&inspection->lock);
    free(inspection);
}

/* Frees the ended ones whose threads have returned by `deadline`, on CLOCK_REALTIME. */
static void reap(struct inspections *inspections, int64_t deadline)
{
    struct timespec until = clock_timespec(deadline);
    size_t kept = 0;

    ARRAY_EACH(inspection, &inspections->all) {
        if ((*inspection)->ended && pthread_timedjoin_np((*inspection)->thread, NULL, &until) == 0)
            free_inspection(*inspection);
        else
            inspections->all.items[kept++] = *inspection;
    }
    inspections->all.count = kept;
}

struct inspection *inspections_start(struct inspections *inspections, enum inspection_kind kind,
                                     const struct pick *pick, struct error *error)
{
    struct inspection *inspection = NEW(struct inspection);

    reap(inspections, 0);
    *inspection = (struct inspection){ .work = works[kind],
                                       .stop_bell = bell_create(error),
                                       .result_bell = inspections->bell };
    pthread_mutex_init(&inspection->lock, NULL);
    if (!inspection->work) {
        fail(error, "this hptop was built without that");
    } else if (inspection->stop_bell >= 0 && aim(&inspection->target, pick, error) &&
               thread_start(&inspection->thread, "hptop-inspect", run, inspection, error)) {
        ARRAY_PUSH(&inspections->all, inspection);
        return inspection;
    }
    free_inspection(inspection);
    return NULL;
}

void inspection_end(struct inspection *inspection)
{
    inspection->ended = true;
    bell_ring(inspection->stop_bell);
}

void inspections_finish(struct inspections *inspections)
{
    reap(inspections, clock_read(CLOCK_REALTIME) + TIME_TO_CLEAN_UP);
    ARRAY_FREE(&inspections->all);
}
