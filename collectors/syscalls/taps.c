#include "collectors/syscalls/taps.h"

#include <unistd.h>

#include "base/clock.h"
#include "base/map.h"
#include "collectors/syscalls/records.h"

struct tap {
    struct perf_event_attr attr;
    char *filter;
    int tag;
};

/* A process of a watched cgroup. */
struct member {
    /* A child can be tapped both by inheritance and by name. Only the first to report counts. */
    const struct target *batch;
    int64_t left; /* when it was found outside, or 0 */
};

struct scope {
    const struct target *target;
    bool watched;
    ARRAY(struct tap) taps;
    ARRAY(struct target *) batches; /* the processes that were found together */
    struct map members;
};

/* What an event of the rings stands for. */
struct outlet {
    struct scope *scope;
    const struct target *batch;
    int tag;
};

struct taps {
    struct perf_rings *rings;
    tap_handler *handle;
    void *context;
    ARRAY(struct scope *) scopes;
    ARRAY(struct outlet) outlets;
    struct error problem;
    struct buffer caveat;
};

struct taps *taps_create(size_t size, tap_handler *handle, void *context, struct error *error)
{
    struct perf_rings *rings = perf_rings_create(size, error);
    struct taps *taps = rings ? NEW(struct taps) : NULL;

    if (taps)
        *taps = (struct taps){ .rings = rings, .handle = handle, .context = context };
    return taps;
}

static void free_scope(struct scope *scope)
{
    ARRAY_EACH(tap, &scope->taps)
        free(tap->filter);
    ARRAY_EACH(batch, &scope->batches) {
        ARRAY_FREE(&(*batch)->pids);
        free(*batch);
    }
    ARRAY_FREE(&scope->taps);
    ARRAY_FREE(&scope->batches);
    map_free_pointers(&scope->members);
    free(scope);
}

void taps_free(struct taps *taps)
{
    if (!taps)
        return;
    perf_rings_free(taps->rings);
    ARRAY_EACH(scope, &taps->scopes)
        free_scope(*scope);
    ARRAY_FREE(&taps->scopes);
    ARRAY_FREE(&taps->outlets);
    buffer_free(&taps->caveat);
    free(taps);
}

struct perf_rings *taps_rings(const struct taps *taps)
{
    return taps->rings;
}

static struct member *member_of(struct scope *scope, pid_t pid)
{
    struct map_entry *entry = map_put(&scope->members, KEY(pid, 0));

    if (!entry->pointer)
        entry->pointer = NEW(struct member);
    return entry->pointer;
}

static bool open_tap(struct taps *taps, struct scope *scope, const struct tap *tap,
                     const struct target *batch, struct error *error)
{
    if (perf_rings_add(taps->rings, &tap->attr, tap->filter, batch, error) < 0)
        return false;
    ARRAY_PUSH(&taps->outlets, (struct outlet){ scope, batch, tap->tag });
    return true;
}

/* Takes over the list. A batch borrows the host and layout of the cgroup's target. */
static struct target *add_batch(struct scope *scope, pid_list pids)
{
    struct target *batch = NEW(struct target);

    *batch = (struct target){ .kind = TARGET_TASKS,
                              .pids = pids,
                              .host = scope->target->host,
                              .layout = scope->target->layout };
    ARRAY_EACH(pid, &pids)
        member_of(scope, *pid);
    ARRAY_PUSH(&scope->batches, batch);
    return batch;
}

static bool add_tap(struct taps *taps, struct scope *scope, struct tap tap, struct error *error)
{
    tap.filter = tap.filter ? copy_text(tap.filter) : NULL;
    ARRAY_PUSH(&scope->taps, tap);
    return open_tap(taps, scope, &tap, scope->watched ? scope->batches.items[0] : scope->target,
                    error);
}

static struct scope *scope_of(struct taps *taps, const struct target *target, struct error *error)
{
    const struct tap news = {
        .attr = { .type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY, .comm = 1, .task = 1 },
        .tag = TAG_NEWS
    };

    ARRAY_EACH(known, &taps->scopes)
        if ((*known)->target == target)
            return *known;

    struct scope *scope = NEW(struct scope);
    scope->target = target;
    ARRAY_PUSH(&taps->scopes, scope);
    if (target->kind == TARGET_CGROUP) {
        int folder = perf_open_cgroup(target, error);
        pid_list pids = { 0 };

        scope->watched = folder < 0;
        if (scope->watched) {
            target_list_processes(target, &pids);
            add_batch(scope, pids);
        } else {
            close(folder);
        }
    }
    return add_tap(taps, scope, news, error) ? scope : NULL;
}

bool taps_add(struct taps *taps, const struct perf_event_attr *attr, const char *filter,
              const struct target *target, int tag, struct error *error)
{
    struct scope *scope = scope_of(taps, target, error);

    return scope && add_tap(taps, scope, (struct tap){ *attr, (char *)filter, tag }, error);
}

static bool admits(const struct outlet *outlet, const struct perf_record *record)
{
    struct scope *scope = outlet->scope;
    pid_t process = records_process(record);

    if (record->header->type == PERF_RECORD_LOST)
        return true;
    if (process && record->header->type == PERF_RECORD_EXIT) {
        free(map_get(&scope->members, KEY(process, 0)));
        map_remove(&scope->members, KEY(process, 0));
        return true;
    }

    struct member *member = member_of(scope, record->pid);
    if (!member->batch)
        member->batch = outlet->batch;
    if (member->batch != outlet->batch)
        return false;
    if (process)
        *member_of(scope, process) = *member;
    return !member->left || record->time < member->left;
}

static void take_record(void *context, const struct perf_record *record)
{
    struct taps *taps = context;
    const struct outlet *outlet = &taps->outlets.items[record->event];

    if (!outlet->scope->watched || admits(outlet, record))
        taps->handle(taps->context,
                     record->header->type == PERF_RECORD_SAMPLE ? outlet->tag : TAG_NEWS, record);
}

void taps_drain(struct taps *taps, int64_t until)
{
    perf_rings_drain(taps->rings, until, take_record, taps);
}

static void watch(struct taps *taps, struct scope *scope)
{
    pid_list present = { 0 }, joiners = { 0 };
    struct map inside = { 0 };

    target_list_processes(scope->target, &present);
    ARRAY_EACH(pid, &present) {
        map_put(&inside, KEY(*pid, 0));
        if (!map_find(&scope->members, KEY(*pid, 0)))
            ARRAY_PUSH(&joiners, *pid);
    }

    int64_t now = clock_read(CLOCK_MONOTONIC);
    MAP_EACH(entry, &scope->members) {
        struct member *member = entry->pointer;

        member->left = map_find(&inside, entry->key) ? 0 : member->left ? member->left : now;
    }
    if (joiners.count) {
        const struct target *batch = add_batch(scope, joiners);

        ARRAY_EACH(tap, &scope->taps)
            open_tap(taps, scope, tap, batch, &taps->problem);
    }
    map_free(&inside);
    ARRAY_FREE(&present);
}

void taps_watch(struct taps *taps)
{
    ARRAY_EACH(scope, &taps->scopes)
        if ((*scope)->watched)
            watch(taps, *scope);
}

const char *taps_caveat(struct taps *taps)
{
    buffer_clear(&taps->caveat);
    ARRAY_EACH(scope, &taps->scopes)
        if ((*scope)->watched && !taps->caveat.length)
            buffer_printf(&taps->caveat,
                          "%s is not in the perf_event controller's hierarchy, so perf events "
                          "miss the first moments of a process that joins it",
                          (*scope)->target->cgroup);
    if (*taps->problem.message)
        buffer_printf(&taps->caveat, "; one was not traced: %s", taps->problem.message);
    return taps->caveat.length ? taps->caveat.data : NULL;
}
