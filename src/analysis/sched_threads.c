/* The threads table, and the target's time by phase. */
#include "analysis/sched_ledger.h"

/* Columns that are no plain figure. */
enum {
    WAKEUPS = FIGURE_COUNT,
    LATENCY_MEAN,
    LATENCY_P99,
    LATENCY_MAX,
    PRIORITY,
    BORN,
    DIED,
    HELD,
};

enum part { PART_TIME, PART_COUNTS, PART_BLOCK, PART_MEMORY, PART_FUTEX, PART_COUNT };

static const struct {
    const char *title;
    unsigned wanted; /* shown if any of these was asked for */
    int rank;
} parts[PART_COUNT] = {
    [PART_TIME] = { "Time", FEATURE_SWITCHES, PHASE_RUNNING },
    [PART_COUNTS] = { "Switches", FEATURE_SWITCHES, PHASE_RUNNING },
    [PART_BLOCK] = { "Block I/O", FEATURE_BLOCK, READ_BYTES },
    [PART_MEMORY] = { "Memory", FEATURES_MEMORY, ALLOCATED },
    [PART_FUTEX] = { "Futex waits", FEATURE_FUTEX, FUTEX_TIME },
};

static const struct column {
    const char *name, *title;
    enum part part;
    enum unit unit;
    int figure;
    unsigned needs;
} columns[] = {
    { "cpu_time", "CPU", PART_TIME, SECONDS, PHASE_RUNNING, 0 },
    { "preempted_time", "PREEMPTED", PART_TIME, SECONDS, PHASE_PREEMPTED, 0 },
    { "preempted_max", "LONGEST", PART_TIME, SECONDS, PREEMPTED_MAX, 0 },
    { "wake_time", "WOKEN", PART_TIME, SECONDS, PHASE_WOKEN, FEATURE_WAKES },
    { "sleep_time", "SLEEP", PART_TIME, SECONDS, PHASE_SLEEPING, 0 },
    { "uninterruptible_time", "UNINTR", PART_TIME, SECONDS, PHASE_UNINTERRUPTIBLE, 0 },
    { "unknown_time", "UNKNOWN", PART_TIME, SECONDS, PHASE_UNKNOWN, 0 },
    { "irq_time", "IRQ", PART_TIME, SECONDS, IRQ_TIME, FEATURE_IRQS },
    { "born", NULL, PART_TIME, BOOLEAN, BORN, FEATURE_FORKS },
    { "died", NULL, PART_TIME, BOOLEAN, DIED, FEATURE_EXITS },
    { "wakeups", NULL, PART_COUNTS, NUMBER, WAKEUPS, FEATURE_WAKES },
    { "wake_latency", "LATENCY", PART_COUNTS, SECONDS, LATENCY_MEAN, FEATURE_WAKES },
    { "wake_latency_p99", "P99", PART_COUNTS, SECONDS, LATENCY_P99, FEATURE_WAKES },
    { "wake_latency_max", "MAX", PART_COUNTS, SECONDS, LATENCY_MAX, FEATURE_WAKES },
    { "yields", NULL, PART_COUNTS, NUMBER, YIELDS, 0 },
    { "preempted", NULL, PART_COUNTS, NUMBER, TIMES_PREEMPTED, 0 },
    { "preempting", NULL, PART_COUNTS, NUMBER, TIMES_PREEMPTING, 0 },
    { "migrations", "MOVES", PART_COUNTS, NUMBER, MIGRATIONS, FEATURE_MIGRATIONS },
    { "priority", "PRI", PART_COUNTS, IDENTIFIER, PRIORITY, 0 },
    { "read_bytes", "READ", PART_BLOCK, BYTES, READ_BYTES, FEATURE_BLOCK | FEATURE_DISKS },
    { "read_requests", "READS", PART_BLOCK, NUMBER, READ_REQUESTS, FEATURE_BLOCK | FEATURE_DISKS },
    { "read_wait", "R-WAIT", PART_BLOCK, SECONDS, READ_WAIT, FEATURE_BLOCK | FEATURE_DISKS },
    { "write_bytes", "WRITTEN", PART_BLOCK, BYTES, WRITE_BYTES, FEATURE_BLOCK | FEATURE_DISKS },
    { "write_requests", "WRITES", PART_BLOCK, NUMBER, WRITE_REQUESTS,
      FEATURE_BLOCK | FEATURE_DISKS },
    { "write_wait", "W-WAIT", PART_BLOCK, SECONDS, WRITE_WAIT, FEATURE_BLOCK | FEATURE_DISKS },
    { "mem_allocated", "ALLOCATED", PART_MEMORY, BYTES, ALLOCATED, FEATURE_PAGES },
    { "mem_held", "HELD", PART_MEMORY, BYTES, HELD, FEATURE_PAGES },
    { "mem_user", "USER", PART_MEMORY, BYTES, HELD_USER, FEATURE_PAGES },
    { "mem_cache", "CACHE", PART_MEMORY, BYTES, HELD_CACHE, FEATURE_PAGES },
    { "mem_kernel", "KERNEL", PART_MEMORY, BYTES, HELD_KERNEL, FEATURE_PAGES },
    { "kmalloc_waste", "WASTE", PART_MEMORY, BYTES, KMALLOC_WASTE, FEATURE_KMALLOC },
    { "reclaims", NULL, PART_MEMORY, NUMBER, RECLAIMS, FEATURE_RECLAIM },
    { "reclaim_time", "RECLAIMING", PART_MEMORY, SECONDS, RECLAIM_TIME, FEATURE_RECLAIM },
    { "futex_waits", "WAITS", PART_FUTEX, NUMBER, FUTEX_WAITS, FEATURE_FUTEX },
    { "futex_time", "TOTAL", PART_FUTEX, SECONDS, FUTEX_TIME, FEATURE_FUTEX },
    { "futex_max", "LONGEST", PART_FUTEX, SECONDS, FUTEX_MAX, FEATURE_FUTEX },
};

static struct value held_value(const struct sched *sched, const struct books *books, int figure)
{
    if (held_state(sched) != KNOWN)
        return value_unknown(held_state(sched));
    return value_number((double)(figure == HELD ? books_held(books) : books->figures[figure]));
}

static struct value column_value(const struct sched *sched, const struct books *books,
                                 const struct column *column)
{
    enum state state = features_state(sched, column->needs);

    if (state != KNOWN)
        return value_unknown(state);
    switch (column->figure) {
    case WAKEUPS:
        return value_number((double)books->latency.count);
    case LATENCY_MEAN:
        return value_ratio((double)books->latency.total * NANO, (double)books->latency.count);
    case LATENCY_P99:
        return histogram_seconds(&books->latency, 99);
    case LATENCY_MAX:
        return histogram_seconds(&books->latency, 100);
    case PRIORITY:
        return books->priority == INT64_MAX ? value_unknown(NOT_APPLICABLE)
                                            : value_number((double)books->priority);
    case BORN:
        return value_number(books->born);
    case DIED:
        return value_number(books->died);
    case HELD:
    case HELD_USER:
    case HELD_CACHE:
    case HELD_KERNEL:
        return held_value(sched, books, column->figure);
    default:
        return value_number((double)books->figures[column->figure] *
                            (column->unit == SECONDS ? NANO : 1));
    }
}

struct ranked {
    uint64_t weight;
    const struct account *account;
};

static int compare_ranked(const void *first, const void *second)
{
    const struct ranked *a = first, *b = second;

    return a->weight != b->weight ? COMPARE(b->weight, a->weight)
                                  : COMPARE(a->account->books->number, b->account->books->number);
}

static uint64_t weight_of(const struct books *books, int figure)
{
    const uint64_t *figures = books->figures;

    if (figure == PHASE_RUNNING)
        return figures[PHASE_RUNNING] + figures[PHASE_PREEMPTED] + figures[PHASE_WOKEN];
    return figures[figure] + (figure == READ_BYTES ? figures[WRITE_BYTES] : 0);
}

/* `shown` has a bit for each part, and `first` is the lowest of them. */
static void add_threads(const struct sched *sched, const struct sched_layout *layout,
                        enum part first, unsigned shown, sheet_list *sheets)
{
    const struct column *end = columns + COUNT_OF(columns);
    ARRAY(struct ranked) rows = { 0 };

    ARRAY_EACH(member, &sched->members)
        ARRAY_PUSH(&rows,
                   (struct ranked){ weight_of((*member)->books, parts[first].rank), *member });
    ARRAY_SORT(&rows, compare_ranked);

    struct sheet *sheet =
        add_ranked(sheets, "threads", parts[first].title, layout->top, &rows.count);
    add_account_columns(sheet, account_columns, !layout->for_people);
    for (const struct column *column = columns; column < end; column++)
        if (shown >> column->part & 1)
            sheet_add_columns(
                sheet, &(struct metric){ column->name, column->title, .unit = column->unit }, 1);
    ARRAY_EACH(row, &rows) {
        put_account(sheet, row->account, !layout->for_people);
        for (const struct column *column = columns; column < end; column++)
            if (shown >> column->part & 1)
                sheet_put(sheet, column_value(sched, row->account->books, column));
    }
    ARRAY_FREE(&rows);
}

void report_threads(struct sched *sched, const struct sched_layout *layout, sheet_list *sheets)
{
    unsigned shown = 0;

    for (enum part part = 0; part < PART_COUNT; part++) {
        if (!(sched->summary.wanted & parts[part].wanted))
            continue;
        shown |= 1U << part;
        if (layout->for_people)
            add_threads(sched, layout, part, 1U << part, sheets);
    }
    if (!layout->for_people)
        add_threads(sched, layout, PART_TIME, shown, sheets);
}

void sched_report_phases(struct sched *sched, sheet_list *sheets)
{
    static const struct metric shares[] = {
        { "state", .unit = WORDS },
        { "share", "SHARE%", .unit = PERCENT },
        { "time", .unit = SECONDS },
    };
    static const char *const names[PHASE_DEAD] = {
        [PHASE_UNKNOWN] = "unknown",     [PHASE_RUNNING] = "running",
        [PHASE_PREEMPTED] = "preempted", [PHASE_WOKEN] = "woken, waiting for a CPU",
        [PHASE_SLEEPING] = "sleeping",   [PHASE_UNINTERRUPTIBLE] = "uninterruptible",
    };
    double times[PHASE_DEAD] = { 0 }, total = 0;

    tracker_settle(&sched->tracker, 0);
    ARRAY_EACH(member, &sched->members) {
        for (int phase = 0; phase < PHASE_DEAD; phase++) {
            times[phase] += (double)(*member)->books->figures[phase] * NANO;
            total += (double)(*member)->books->figures[phase] * NANO;
        }
    }

    struct sheet *sheet = sheets_add(sheets, "states", "Time by state", shares, COUNT_OF(shares));
    for (int phase = 0; phase < PHASE_DEAD; phase++) {
        if (phase == PHASE_UNKNOWN && times[phase] == 0)
            continue;
        sheet_put_text(sheet, names[phase]);
        sheet_put(sheet, value_ratio(100 * times[phase], total));
        sheet_put_number(sheet, times[phase]);
    }
}
