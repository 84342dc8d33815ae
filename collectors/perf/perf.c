/* The perf collector: the events of -e, and those that the screen adds, within a budget. */
#include <string.h>

#include "collectors/perf/rows.h"

enum { CPUS, CGROUPS, THREADS, TABLES };

enum {
    MOST_DESCRIPTORS = 16384,
    /* Held from the start, since other collectors may have spent the rest by the time of need. */
    STANDING_DESCRIPTORS = 128,
};

static const struct {
    enum entity entity;
    const char *plural;
    size_t most_rows; /* counted rows slow every switch to or from them a little */
} tables[TABLES] = {
    [CPUS] = { ENTITY_CPU, "CPUs", MOST_ROWS },
    [CGROUPS] = { ENTITY_CGROUP, "cgroups", 64 },
    [THREADS] = { ENTITY_THREAD, "threads", 1024 },
};

struct perf {
    struct perf_context context;
    struct perf_rows rows[TABLES];
    char *given, *added;  /* lists of events, from -e and from the screen */
    struct error refusal; /* of the list that was added */
    long descriptors;
    bool funded, replanned;
};

static void reserve(struct perf *perf, long count)
{
    if (count > 0 && host_spend(perf->context.setup.host, count))
        perf->descriptors += count;
}

static bool plan_events(struct perf *perf, struct error *error)
{
    struct perf_context *context = &perf->context;
    char *list =
        format_text("%s,%s", perf->given ? perf->given : "", perf->added ? perf->added : "");
    bool tacit = strcasestr(list, "default");
    struct hptop_plan *plan =
        perf->given || perf->added ? tally_plan(list, error) : NEW(struct hptop_plan);

    free(list);
    if (!plan)
        return false;
    for (int i = 0; i < TABLES; i++)
        perf_rows_clear(&perf->rows[i]);
    free(context->plan);
    context->plan = plan;
    perf_columns_bind(&context->columns, &context->setup.frame->schema, plan, tacit);
    if (!perf->funded)
        reserve(perf, MIN(context->setup.host->spare_descriptors / 2,
                          MOST_DESCRIPTORS - perf->descriptors));
    perf->funded = perf->replanned = true;
    return true;
}

static void perf_close(void *state)
{
    struct perf *perf = state;

    for (int i = 0; i < TABLES; i++)
        perf_rows_clear(&perf->rows[i]);
    host_refund(perf->context.setup.host, perf->descriptors);
    perf_columns_free(&perf->context.columns);
    cpu_watch_free(&perf->context.cpus);
    free(perf->context.plan);
    free(perf->given);
    free(perf->added);
    free(perf);
}

static void *perf_create(const struct setup *setup, struct error *error)
{
    if (!setup->host->own_pids || setup->host->snapshots) {
        error_set(error, 0, setup->events != NULL,
                  "counters need the running machine, and the /proc of hptop's own PID namespace");
        return NULL;
    }

    struct perf *perf = NEW(struct perf);
    perf->context.setup = *setup;
    for (int i = 0; i < TABLES; i++)
        perf->rows[i] =
            (struct perf_rows){ &perf->context, .table = &setup->frame->tables[tables[i].entity] };
    reserve(perf, MIN(setup->host->spare_descriptors / 8, STANDING_DESCRIPTORS));
    replace_text(&perf->given, setup->events);
    if (!perf->given || plan_events(perf, error))
        return perf;
    perf_close(perf);
    return NULL;
}

static void perf_prepare(void *state, const struct focus *focus)
{
    struct perf *perf = state;
    const char *wanted = focus->events && *focus->events ? focus->events : NULL;

    if (strcmp(wanted ? wanted : "", perf->added ? perf->added : "") == 0)
        return;
    replace_text(&perf->added, wanted);
    perf->refusal.message[0] = '\0';
    plan_events(perf, &perf->refusal);
}

static void add_remark(struct buffer *text, const char *subject, const char *remark)
{
    buffer_printf(text, "%s%s: %s", text->length ? ". " : "", subject, remark);
}

static const char *trouble_of(const struct hptop_event *event)
{
    return event->user_only
               ? "only the user side is counted, as kernel.perf_event_paranoid is above 1"
               : event->reason;
}

/* Neighbours with the same trouble share one remark. */
static void describe_events(const struct hptop_plan *plan, struct buffer *text)
{
    struct buffer names = { 0 };

    for (int event = 0; event < plan->event_count; event++) {
        const char *trouble = trouble_of(&plan->events[event]);

        buffer_printf(&names, "%s%s", names.length ? ", " : "", plan->events[event].name);
        if (event + 1 < plan->event_count &&
            strcmp(trouble, trouble_of(&plan->events[event + 1])) == 0)
            continue;
        if (*trouble)
            add_remark(text, names.data, trouble);
        buffer_clear(&names);
    }
    buffer_free(&names);
}

static bool is_whole(const struct perf *perf, struct error *error)
{
    struct buffer text = { 0 };

    buffer_add_text(&text, perf->refusal.message);
    describe_events(perf->context.plan, &text);
    for (int i = 0; i < TABLES; i++) {
        if (*perf->rows[i].refusal.message)
            add_remark(&text, tables[i].plural, perf->rows[i].refusal.message);
        else if (perf->rows[i].left_out && perf_rows_cost(&perf->rows[i]))
            add_remark(
                &text, tables[i].plural,
                perf->rows[i].counted < tables[i].most_rows
                    ? "only the busiest are counted; raise 'ulimit -Hn' or count fewer events"
                    : "only the busiest are counted");
    }

    bool whole = !text.length || fail(error, "%s", text.data);
    buffer_free(&text);
    return whole;
}

static bool perf_sample(void *state, struct sampling *sampling, struct error *error)
{
    struct perf *perf = state;
    struct perf_context *context = &perf->context;
    long left = perf->descriptors;

    if (!context->plan || sampling->deadline)
        return !*perf->refusal.message || fail(error, "%s", perf->refusal.message);
    if (perf->replanned)
        perf_columns_retire(&context->columns, context->setup.frame, context->plan);
    perf->replanned = false;
    if (!context->plan->event_count)
        return is_whole(perf, error);
    cpu_watch_look(&context->cpus, context->setup.host);
    /* CPUs may take half of the descriptors, cgroups half of the rest, and threads what is left. */
    for (int i = 0; i < TABLES; i++) {
        long cost = perf_rows_cost(&perf->rows[i]), share = i == THREADS ? left : left / 2;
        size_t most = cost ? MIN((size_t)(share / cost), tables[i].most_rows) : 0;

        if (i == CPUS)
            most = MIN(most, context->cpus.online.count);
        perf_rows_sample(&perf->rows[i], sampling, most);
        left -= (long)most * cost;
    }
    perf_rows_finish_processes(&perf->rows[THREADS]);
    return is_whole(perf, error);
}

const struct collector perf_collector = {
    .name = "perf",
    .summary = "The perf events that -e names, for the busiest threads, cgroups and CPUs",
    .open = perf_create,
    .prepare = perf_prepare,
    .sample = perf_sample,
    .close = perf_close,
};
