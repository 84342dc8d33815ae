#include "collectors/perf/rows.h"

#include <errno.h>
#include <math.h>

#include "base/clock.h"

/* Scores are cores used. Rows in sight come after any that really works, and before idle ones. */
#define RUNNABLE_SCORE 0.5
#define IN_SIGHT_SCORE 1e-4
#define COUNTED_SCORE 1e-9
#define COUNTED_ADVANTAGE 1.5
#define NOTICEABLE_HEAT 1e-3

enum { MOST_SILENCES = 2 };

struct candidate {
    double score;
    uint64_t birth;
    uint32_t row;
};

typedef ARRAY(struct candidate) candidate_list;

static const int *event_columns(const struct perf_context *context, const struct table *table)
{
    return context->columns.of[table->entity].events;
}

long perf_rows_cost(const struct perf_rows *rows)
{
    const struct hptop_plan *plan = rows->context->plan;
    enum entity entity = rows->table->entity;
    long cost = 0;

    for (int event = 0; event < plan->event_count; event++)
        if (!plan->events[event].problem)
            cost += entity == ENTITY_THREAD ? hptop_plan_parts(plan, &plan->events[event]) : 1;
    return entity == ENTITY_CGROUP ? cost * (long)rows->context->cpus.online.count : cost;
}

static enum state state_of_problem(int problem)
{
    if (problem == EACCES || problem == EPERM)
        return DENIED;
    if (problem == EMFILE || problem == ENFILE)
        return OVER_BUDGET;
    return problem == ESRCH ? NO_BASELINE : UNSUPPORTED;
}

static void set_unknown(const struct perf_context *context, struct table *table, uint32_t row,
                        enum state reason)
{
    for (int event = 0; event < context->plan->event_count; event++) {
        int problem = context->plan->events[event].problem;

        cell_set_unknown(table, row, event_columns(context, table)[event],
                         problem ? state_of_problem(problem) : reason);
    }
    cell_set_unknown(table, row, context->columns.of[table->entity].multiplexed, reason);
}

/* Adds a count to a cell. One that is not known leaves a baseline for the next interval. */
static void add_count(const struct perf_context *context, struct table *table, uint32_t row,
                      int event, struct hptop_count count, int64_t span)
{
    int column = event_columns(context, table)[event];
    double amount =
        count.value * (hptop_event_is_clock(&context->plan->events[event]) ? SECOND : 1);

    if (count.problem)
        cell_set_unknown(table, row, column, state_of_problem(count.problem));
    else
        cell_store(table, row, column,
                   cell_number(table, row, column, 0) + (isnan(amount) ? 0 : llround(amount)),
                   isnan(amount) ? NEW_BASELINE : span);
}

static void set_baseline(const struct perf_context *context, struct table *table, uint32_t row,
                         const struct hptop_set *set)
{
    for (int event = 0; event < context->plan->event_count; event++)
        add_count(context, table, row, event, hptop_set_count(set, event), NEW_BASELINE);
    cell_set_unknown(table, row, context->columns.of[table->entity].multiplexed, NO_BASELINE);
}

static void release(struct perf_rows *rows, struct perf_row *state)
{
    rows->counted -= state->set != NULL;
    hptop_set_free(state->set);
    state->set = NULL;
    state->silences = 0;
}

void perf_rows_clear(struct perf_rows *rows)
{
    ARRAY_EACH(state, &rows->rows)
        release(rows, state);
    ARRAY_FREE(&rows->rows);
    rows->refusal.message[0] = '\0';
}

/* `row` is NO_ROW for a thread that is gone, whose last counts still go to its process. */
static bool store_counts(struct perf_rows *rows, struct perf_row *state, uint32_t row,
                         struct sampling *sampling)
{
    const struct perf_context *context = rows->context;
    struct table *processes = &context->setup.frame->tables[ENTITY_PROCESS];
    uint32_t process =
        rows->table->entity == ENTITY_THREAD ? table_find(processes, state->owner) : NO_ROW;
    int64_t span = sampling_span(sampling, &state->confirmed);
    double running = 100;
    bool ran = false;

    hptop_set_read(state->set);
    for (int event = 0; event < context->plan->event_count; event++) {
        struct hptop_count count = hptop_set_count(state->set, event);

        add_count(context, rows->table, row, event, count, span);
        add_count(context, processes, process, event, count, span);
        running = fmin(running, count.running);
        ran |= count.ran;
    }
    cell_set(rows->table, row, context->columns.of[rows->table->entity].multiplexed,
             llround(100 - running));
    hptop_set_mark(state->set);
    return ran;
}

/* False if the row's counters no longer cover its CPUs. */
static bool follow_cpus(const struct perf_rows *rows, const struct perf_row *state)
{
    const struct cpu_watch *cpus = &rows->context->cpus;

    if (rows->table->entity == ENTITY_CPU)
        return !cpus_have(&cpus->gone, (int)state->key.id);
    if (rows->table->entity == ENTITY_THREAD)
        return true;
    ARRAY_EACH(cpu, &cpus->gone)
        hptop_set_close_cpu(state->set, *cpu);
    return !cpus->come.count;
}

static void measure(struct perf_rows *rows, uint32_t row, double activity,
                    struct sampling *sampling)
{
    struct perf_row *state = &rows->rows.items[row];

    if (!follow_cpus(rows, state)) {
        release(rows, state);
        return;
    }
    if (!state->ran && rows->table->entity == ENTITY_THREAD) {
        sampling_span(sampling, &state->confirmed);
        cell_set(rows->table, row, rows->context->columns.of[ENTITY_THREAD].multiplexed, 0);
    } else if (store_counts(rows, state, row, sampling) || activity < NOTICEABLE_HEAT) {
        state->silences = 0;
    } else if (++state->silences == MOST_SILENCES) {
        /* The kernel takes a task's counters away when it executes a setuid program. */
        release(rows, state);
    }
    state->measured = state->set != NULL;
}

/* The columns that tell how busy a row is. */
struct signs {
    int time, more_time, state;
};

/* The cores that a row used in this interval, or NaN. */
static double activity_of(const struct table *table, uint32_t row, struct signs signs)
{
    struct growth time = cell_growth(table, row, signs.time),
                  more = cell_growth(table, row, signs.more_time);

    if (time.state != KNOWN)
        return NAN;
    if (!time.amount && !more.amount)
        return 0;
    return (double)(time.amount + more.amount) * table_metric(table, signs.time)->scale /
           clock_seconds(MAX(time.span, more.span));
}

static void visit(struct perf_rows *rows, uint32_t row, struct signs signs,
                  struct sampling *sampling)
{
    const struct table *table = rows->table;
    struct perf_row *state = &rows->rows.items[row];

    if (!table_has(table, row) || !key_equal(state->key, table->keys[row])) {
        if (state->set && table->entity == ENTITY_THREAD)
            store_counts(rows, state, NO_ROW, sampling);
        release(rows, state);
        *state = (struct perf_row){ 0 };
        if (!table_has(table, row))
            return;
        state->key = table->keys[row];
        if (table->entity == ENTITY_THREAD)
            state->owner = table->frame->tables[ENTITY_PROCESS].keys[table_owner(table, row)];
    }

    double activity = activity_of(table, row, signs);
    const char *letter = isnan(activity) ? cell_text(table, row, signs.state) : NULL;
    state->ran = activity != 0;
    state->measured = false;
    if (isnan(activity))
        activity = letter && *letter == 'R' ? RUNNABLE_SCORE : 0;
    state->heat = state->heat > COUNTED_SCORE ? MAX(activity, state->heat / 2) : activity;
    if (state->refusal && (sampling->start >= state->retry || rows->context->cpus.come.count))
        state->refusal = UNREAD;
    if (state->set)
        measure(rows, row, activity, sampling);
}

static int compare_candidates(const void *first, const void *second)
{
    const struct candidate *a = first, *b = second;

    if (a->score != b->score)
        return COMPARE(b->score, a->score);
    return a->birth != b->birth ? COMPARE(b->birth, a->birth) : COMPARE(a->row, b->row);
}

static void rank(const struct perf_rows *rows, const struct focus *focus, size_t most,
                 candidate_list *candidates)
{
    enum entity entity = rows->table->entity;

    TABLE_EACH(row, rows->table) {
        const struct perf_row *state = &rows->rows.items[row];
        bool in_sight = focus_has(focus, entity, state->key) ||
                        (entity == ENTITY_THREAD && focus_has(focus, ENTITY_PROCESS, state->owner));
        double score =
            (state->set ? state->heat * COUNTED_ADVANTAGE + COUNTED_SCORE : state->heat) +
            (in_sight ? IN_SIGHT_SCORE : 0);

        if (!state->refusal && (score > 0 || rows->counted < most))
            ARRAY_PUSH(candidates, (struct candidate){ score, state->key.generation, row });
    }
    ARRAY_SORT(candidates, compare_candidates);
}

static bool open_set(struct perf_rows *rows, uint32_t row, struct hptop_set *set)
{
    const struct perf_context *context = rows->context;
    const struct table *table = rows->table;
    int id = (int)table->keys[row].id;
    struct error ignored; /* on cgroup v1, most groups are missing from that hierarchy */

    if (table->entity == ENTITY_THREAD)
        return hptop_set_open(set, &(struct hptop_place){ id, -1, false }, 1,
                              HPTOP_SET_READ_GROUPS);
    if (table->entity == ENTITY_CPU)
        return cpus_have(&context->cpus.online, id) &&
               hptop_set_open(set, &(struct hptop_place){ -1, id, false }, 1, 0);

    struct target cgroup = { .kind = TARGET_CGROUP,
                             .cgroup = (char *)cell_text(table, row, table_column(table, "cgroup")),
                             .host = context->setup.host,
                             .layout = (struct cgroup_layout *)context->setup.layout };
    return cgroup.cgroup && tally_open(set, &cgroup, &context->cpus.online, &ignored);
}

/* UNREAD if any event opened. */
static enum state refusal_of(struct perf_rows *rows, const struct hptop_set *set)
{
    const struct hptop_plan *plan = rows->context->plan;
    enum state refusal = UNSUPPORTED;

    for (int event = 0; event < plan->event_count; event++) {
        int problem = hptop_set_count(set, event).problem;

        if (!problem)
            refusal = UNREAD;
        if (!problem || plan->events[event].problem)
            continue;
        if (refusal)
            refusal = state_of_problem(problem);
        if (problem != ESRCH && problem != ENODEV && !*rows->refusal.message)
            hptop_set_explain(set, event, rows->refusal.message, sizeof rows->refusal.message);
    }
    return refusal;
}

static void start_counting(struct perf_rows *rows, uint32_t row, struct sampling *sampling)
{
    struct perf_row *state = &rows->rows.items[row];
    struct hptop_set *set = hptop_set_create(rows->context->plan);

    if (set && open_set(rows, row, set))
        state->refusal = refusal_of(rows, set);
    else
        state->refusal = rows->table->entity == ENTITY_CGROUP ? CONTROLLER_OFF
                         : rows->table->entity == ENTITY_CPU  ? NOT_APPLICABLE
                                                              : OVER_BUDGET;
    if (state->refusal) {
        state->retry = sampling->start + OLDEST_VALUE;
        hptop_set_free(set);
        return;
    }
    hptop_set_start(set);
    state->set = set;
    state->confirmed = sampling_time(sampling);
    rows->counted++;
    if (!state->measured)
        set_baseline(rows->context, rows->table, row, set);
}

static void choose(struct perf_rows *rows, struct sampling *sampling, size_t most)
{
    candidate_list candidates = { 0 };

    rank(rows, sampling->focus, most, &candidates);
    for (size_t next = 0, last = candidates.count; next < last; next++) {
        uint32_t row = candidates.items[next].row;
        bool counted = rows->rows.items[row].set;

        while (rows->counted + !counted > most && last > next)
            release(rows, &rows->rows.items[candidates.items[--last].row]);
        if (!counted && last > next)
            start_counting(rows, row, sampling);
    }
    ARRAY_FREE(&candidates);
}

void perf_rows_sample(struct perf_rows *rows, struct sampling *sampling, size_t most)
{
    struct table *table = rows->table;
    bool cpus = table->entity == ENTITY_CPU;
    struct signs signs = { table_column(table, cpus ? "time_user" : "cpu"),
                           cpus ? table_column(table, "time_system") : NO_COLUMN,
                           table_column(table, "state") };

    while (rows->rows.count < table->end)
        ARRAY_PUSH(&rows->rows, (struct perf_row){ 0 });
    for (uint32_t row = 0; row < rows->rows.count; row++)
        visit(rows, row, signs, sampling);
    choose(rows, sampling, most);
    rows->left_out = 0;
    TABLE_EACH(row, table) {
        const struct perf_row *state = &rows->rows.items[row];

        if (state->set || state->measured)
            continue;
        set_unknown(rows->context, table, row, state->refusal ? state->refusal : OVER_BUDGET);
        rows->left_out += !state->refusal && (cpus || state->heat >= NOTICEABLE_HEAT);
    }
}

/* A thread that did not run adds nothing, so a process is known once all the others are counted. */
static void finish_process(const struct perf_rows *threads, struct table *processes,
                           uint32_t process)
{
    const struct perf_context *context = threads->context;
    const struct hptop_set *counted = NULL;
    enum state reason = NO_BASELINE;
    bool whole = true, measured = false, lasting = false;
    int64_t multiplexed = 0;

    TABLE_EACH_MEMBER(row, threads->table, process) {
        const struct perf_row *state = &threads->rows.items[row];

        counted = state->set ? state->set : counted;
        measured |= state->measured;
        whole &= state->measured || !state->ran;
        multiplexed =
            MAX(multiplexed, cell_number(threads->table, row,
                                         context->columns.of[ENTITY_THREAD].multiplexed, 0));
        if (!state->set && state->refusal != NO_BASELINE) {
            reason = state->refusal ? state->refusal : OVER_BUDGET;
            lasting |= state->heat > 0;
        }
    }
    if (whole && measured)
        cell_set(processes, process, context->columns.of[ENTITY_PROCESS].multiplexed, multiplexed);
    else if (counted && !lasting)
        set_baseline(context, processes, process, counted);
    else
        set_unknown(context, processes, process, reason);
}

void perf_rows_finish_processes(const struct perf_rows *threads)
{
    struct table *processes = &threads->context->setup.frame->tables[ENTITY_PROCESS];

    TABLE_EACH(process, processes)
        finish_process(threads, processes, process);
}
