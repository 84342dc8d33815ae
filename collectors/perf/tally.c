#include "collectors/perf/tally.h"

#include <unistd.h>

typedef ARRAY(struct hptop_place) place_list;

struct hptop_plan *tally_plan(const char *list, struct error *error)
{
    struct hptop_plan *plan = NEW(struct hptop_plan);
    char message[sizeof error->message];

    if (hptop_plan_make(plan, list, message, sizeof message))
        return plan;
    fail_usage(error, "%s", message);
    free(plan);
    return NULL;
}

bool tally_check(const char *list, struct error *error)
{
    struct hptop_plan *plan = tally_plan(list, error);
    bool works = false;

    for (int event = 0; plan && event < plan->event_count; event++)
        works |= !plan->events[event].problem;
    if (plan && !works)
        fail(error, "%s: %s", plan->events[0].name, plan->events[0].reason);
    free(plan);
    return works;
}

/* Frees the list. */
static bool open_places(struct hptop_set *set, place_list *places, unsigned flags,
                        struct error *error)
{
    bool good = !places->count || hptop_set_open(set, places->items, places->count, flags);

    ARRAY_FREE(places);
    return good || fail(error, "out of memory");
}

static bool open_threads(struct hptop_set *set, const struct target *target, struct error *error)
{
    pid_list threads = { 0 };
    place_list places = { 0 };

    target_list_threads(target, &threads);
    ARRAY_EACH(tid, &threads)
        ARRAY_PUSH(&places, (struct hptop_place){ *tid, -1, false });
    ARRAY_FREE(&threads);
    if (!places.count)
        return fail(error, "the tasks have exited");
    return open_places(set, &places,
                       (target->pids.count ? HPTOP_SET_INHERIT : 0) |
                           (target->kind == TARGET_COMMAND ? HPTOP_SET_ON_EXEC : 0),
                       error);
}

bool tally_open(struct hptop_set *set, const struct target *target, const cpu_list *cpus,
                struct error *error)
{
    if (perf_follows_tasks(target))
        return open_threads(set, target, error);

    bool cgroup = target->kind == TARGET_CGROUP;
    int folder = cgroup ? perf_open_cgroup(target, error) : -1;
    place_list places = { 0 };

    if (cgroup && folder < 0)
        return false;
    ARRAY_EACH(cpu, cpus)
        ARRAY_PUSH(&places, (struct hptop_place){ folder, *cpu, cgroup });

    bool good = open_places(set, &places, 0, error);
    if (cgroup)
        close(folder);
    return good;
}
