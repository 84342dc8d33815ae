/* Every table of the scheduling analysis but the threads. */
#include <string.h>

#include "analysis/sched_ledger.h"
#include "base/clock.h"

const char *const sched_table_names[] = { "summary",     "threads",  "preemptors", "wakeups",
                                          "cpus",        "irqs",     "disks",      "events",
                                          "wakeup_list", "timeline", NULL };

const struct metric account_columns[3] = {
    { "tid", .unit = IDENTIFIER },
    { "pid", .unit = IDENTIFIER },
    { "comm", "NAME", .unit = WORDS },
};

static const struct metric by_columns[3] = {
    { "by_tid", "BY", .unit = IDENTIFIER },
    { "by_pid", .unit = IDENTIFIER },
    { "by_comm", "NAME", .unit = WORDS },
};

static const struct metric time_column = { "time", .unit = SECONDS };

void add_account_columns(struct sheet *sheet, const struct metric columns[3], bool with_pid)
{
    sheet_add_columns(sheet, columns, with_pid ? 2 : 1);
    sheet_add_columns(sheet, columns + 2, 1);
}

static void put_id(struct sheet *sheet, pid_t id)
{
    sheet_put(sheet, id == NO_TASK ? value_unknown(NOT_APPLICABLE) : value_number(id));
}

void put_account(struct sheet *sheet, const struct account *account, bool with_pid)
{
    put_id(sheet, account ? account->tid : NO_TASK);
    if (with_pid)
        put_id(sheet, account ? account->pid : NO_TASK);
    sheet_put_text(sheet, account && *account->name ? account->name : NULL);
}

static void put_time(struct sheet *sheet, uint64_t time, bool applies)
{
    sheet_put(sheet, applies ? value_number((double)time * NANO) : value_unknown(NOT_APPLICABLE));
}

enum state features_state(const struct sched *sched, unsigned features)
{
    if ((sched->summary.features & features) == features)
        return KNOWN;
    return (sched->summary.wanted & features) == features ? UNSUPPORTED : UNREAD;
}

enum state held_state(const struct sched *sched)
{
    enum state state = features_state(sched, FEATURE_PAGES);

    if (state != KNOWN)
        return state;
    if (sched->pages_overflowed)
        return OVER_BUDGET;
    /* A page whose freeing was lost would seem held for ever. */
    return sched->tracker.lost ? EVENTS_LOST : KNOWN;
}

static void put_if_traced(struct sheet *sheet, enum state state, double number)
{
    sheet_put(sheet, state == KNOWN ? value_number(number) : value_unknown(state));
}

struct sheet *add_ranked(sheet_list *sheets, const char *name, const char *title, size_t top,
                         size_t *rows)
{
    if (!top || *rows <= top)
        return sheets_add(sheets, name, title, NULL, 0);

    char *longer = format_text("%s (first %zu of %zu)", title, top, *rows);
    struct sheet *sheet = sheets_add(sheets, name, longer, NULL, 0);
    *rows = top;
    free(longer);
    return sheet;
}

static void report_summary(struct sched *sched, const struct sched_layout *layout UNUSED,
                           sheet_list *sheets)
{
    static const struct metric columns[] = {
        { "started", .unit = WORDS },
        { "duration", .unit = SECONDS },
        { "events", .unit = NUMBER },
        { "lost_events", "LOST", .unit = NUMBER },
    };
    struct sheet *sheet = sheets_add(sheets, "summary", "Trace", columns, COUNT_OF(columns));
    struct sched_summary summary = sched_summarize(sched);
    struct buffer started = { 0 };

    clock_format_utc(&started, MAX(sched->wall, 0));
    sheet_put_text(sheet, buffer_text(&started));
    sheet_put_number(sheet, clock_seconds(summary.duration));
    sheet_put_number(sheet, (double)summary.events);
    sheet_put_number(sheet, (double)summary.lost);
    buffer_free(&started);
}

typedef ARRAY(const void *) pointer_list;

/* The caller frees the list. */
static pointer_list sorted_values(const struct map *map, int (*compare)(const void *, const void *))
{
    pointer_list values = { 0 };

    MAP_EACH(entry, map)
        ARRAY_PUSH(&values, entry->pointer);
    ARRAY_SORT(&values, compare);
    return values;
}

static int compare_accounts(const struct account *a, const struct account *b)
{
    return a->tid != b->tid ? COMPARE(a->tid, b->tid) : strcmp(a->name, b->name);
}

static int compare_pair_times(const void *first, const void *second)
{
    const struct pair *a = *(const struct pair *const *)first;
    const struct pair *b = *(const struct pair *const *)second;
    int order = a->time != b->time ? COMPARE(b->time, a->time) : compare_accounts(a->by, b->by);

    return order ? order : compare_accounts(a->account, b->account);
}

static int compare_pair_counts(const void *first, const void *second)
{
    int order = COMPARE((*(const struct pair *const *)second)->count,
                        (*(const struct pair *const *)first)->count);

    return order ? order : compare_pair_times(first, second);
}

static void report_preemptors(struct sched *sched, const struct sched_layout *layout,
                              sheet_list *sheets)
{
    pointer_list pairs = sorted_values(&sched->preemptors, compare_pair_times);
    struct sheet *sheet =
        add_ranked(sheets, "preemptors", "Who ran while it waited", layout->top, &pairs.count);

    add_account_columns(sheet, account_columns, !layout->for_people);
    add_account_columns(sheet, by_columns, !layout->for_people);
    sheet_add_columns(sheet, &time_column, 1);
    ARRAY_EACH(item, &pairs) {
        const struct pair *pair = *item;

        put_account(sheet, pair->account, !layout->for_people);
        put_account(sheet, pair->by, !layout->for_people);
        put_time(sheet, pair->time, true);
    }
    ARRAY_FREE(&pairs);
}

static const struct metric wake_columns[] = {
    { "interrupt", "IRQ", .unit = BOOLEAN },
    { "wake_latency", "LATENCY", .unit = SECONDS },
    { "wake_latency_max", "MAX", .unit = SECONDS },
    { "count", .unit = NUMBER },
};

static void report_wakeups(struct sched *sched, const struct sched_layout *layout,
                           sheet_list *sheets)
{
    pointer_list pairs = sorted_values(&sched->wakeups, compare_pair_counts);
    struct sheet *sheet = add_ranked(sheets, "wakeups", "Who woke it", layout->top, &pairs.count);

    add_account_columns(sheet, account_columns, !layout->for_people);
    add_account_columns(sheet, by_columns, !layout->for_people);
    sheet_add_columns(sheet, wake_columns, COUNT_OF(wake_columns));
    ARRAY_EACH(item, &pairs) {
        const struct pair *pair = *item;

        put_account(sheet, pair->account, !layout->for_people);
        put_account(sheet, pair->by, !layout->for_people);
        sheet_put_number(sheet, pair->by->interrupt);
        sheet_put(sheet, value_ratio((double)pair->time * NANO, (double)pair->count));
        put_time(sheet, pair->longest, true);
        sheet_put_number(sheet, (double)pair->count);
    }
    ARRAY_FREE(&pairs);
}

static void report_cpus(struct sched *sched, const struct sched_layout *layout UNUSED,
                        sheet_list *sheets)
{
    static const struct metric columns[] = {
        { "processor", "CPU", .unit = IDENTIFIER },
        { "busy", "BUSY%", .unit = PERCENT },
        { "busy_time", "BUSY", .unit = SECONDS },
        { "idle_time", "IDLE", .unit = SECONDS },
        { "irq_time", "IRQ", .unit = SECONDS },
        { "switches", .unit = NUMBER },
        { "online", .unit = BOOLEAN },
    };
    struct sheet *sheet = sheets_add(sheets, "cpus", "CPUs", columns, COUNT_OF(columns));

    for (size_t number = 0; number < sched->tracker.cpus.count; number++) {
        const struct sched_cpu *cpu = sched->tracker.cpus.items[number];
        if (!cpu)
            continue;

        double busy = clock_seconds(cpu->busy_time), idle = clock_seconds(cpu->idle_time);
        uint64_t irqs = number < sched->irqs.cpus.count ? sched->irqs.cpus.items[number].time : 0;
        enum state seen = busy + idle > 0 ? KNOWN : UNREAD;

        sheet_put_number(sheet, (double)number);
        sheet_put(sheet, value_ratio(100 * busy, busy + idle));
        put_if_traced(sheet, seen, busy);
        put_if_traced(sheet, seen, idle);
        put_if_traced(sheet, features_state(sched, FEATURE_IRQS), (double)irqs * NANO);
        sheet_put_number(sheet, (double)cpu->switches);
        sheet_put_number(sheet, !cpu->offline);
    }
}

static int compare_irqs(const void *first, const void *second)
{
    const struct irq *a = *(const struct irq *const *)first,
                     *b = *(const struct irq *const *)second;

    return a->time != b->time ? COMPARE(b->time, a->time) : strcmp(a->name, b->name);
}

static void report_irqs(struct sched *sched, const struct sched_layout *layout, sheet_list *sheets)
{
    static const struct metric columns[] = {
        { "kind", .unit = WORDS },
        { "irq", .unit = IDENTIFIER },
        { "name", .unit = WORDS },
        { "count", .unit = NUMBER },
        { "total", .unit = SECONDS },
        { "min", .unit = SECONDS },
        { "max", .unit = SECONDS },
        { "gap_min", "MIN-GAP", .unit = SECONDS },
        { "gap_max", "MAX-GAP", .unit = SECONDS },
    };
    static const char *const kinds[IRQ_KIND_COUNT] = { "hard", "soft", "vector" };
    pointer_list irqs = sorted_values(&sched->irqs.irqs, compare_irqs);
    struct sheet *sheet = add_ranked(sheets, "irqs", "Interrupts", layout->top, &irqs.count);

    sheet_add_columns(sheet, columns, COUNT_OF(columns));
    ARRAY_EACH(item, &irqs) {
        const struct irq *irq = *item;

        sheet_put_text(sheet, kinds[irq->kind]);
        sheet_put_number(sheet, (double)irq->number);
        sheet_put_text(sheet, irq->name);
        sheet_put_number(sheet, (double)irq->count);
        put_time(sheet, irq->time, true);
        put_time(sheet, irq->shortest, irq->count);
        put_time(sheet, irq->longest, irq->count);
        put_time(sheet, irq->shortest_gap, irq->gaps);
        put_time(sheet, irq->longest_gap, irq->gaps);
    }
    ARRAY_FREE(&irqs);
}

static int compare_disks(const void *first, const void *second)
{
    return COMPARE((*(const struct sched_disk *const *)first)->device,
                   (*(const struct sched_disk *const *)second)->device);
}

static void put_disk(struct sheet *sheet, const struct sched_disk *disk,
                     const struct sched_layout *layout, sheet_list *sheets)
{
    static const double percentiles[] = { 50, 90, 99, 100 };
    const struct histogram *latency = &disk->latency;
    char *device = format_text("%u:%u", event_major(disk->device), event_minor(disk->device));
    char *title = format_text("Latency of %s", disk->name ? disk->name : device);
    struct buffer bins = { 0 };

    sheet_put_text(sheet, disk->name);
    sheet_put_text(sheet, device);
    sheet_put_number(sheet, (double)latency->count);
    sheet_put_number(sheet, (double)disk->bytes);
    sheet_put(sheet, value_ratio((double)latency->total * NANO, (double)latency->count));
    for (size_t i = 0; i < COUNT_OF(percentiles); i++)
        sheet_put(sheet, histogram_seconds(latency, percentiles[i]));
    histogram_format(&bins, latency);
    if (layout->for_people)
        histogram_draw(sheets, title, buffer_text(&bins));
    else
        sheet_put_text(sheet, buffer_text(&bins));
    buffer_free(&bins);
    free(title);
    free(device);
}

static void report_disks(struct sched *sched, const struct sched_layout *layout, sheet_list *sheets)
{
    static const struct metric columns[] = {
        { "disk", .unit = WORDS },
        { "device", .unit = WORDS },
        { "requests", .unit = NUMBER },
        { "bytes", .unit = BYTES },
        { "latency", .unit = SECONDS },
        { "latency_p50", "P50", .unit = SECONDS },
        { "latency_p90", "P90", .unit = SECONDS },
        { "latency_p99", "P99", .unit = SECONDS },
        { "latency_max", "MAX", .unit = SECONDS },
        { "latency_histogram", .unit = WORDS },
    };
    pointer_list disks = sorted_values(&sched->disks.disks, compare_disks);
    struct sheet *sheet =
        sheets_add(sheets, "disks", "Disks", columns, COUNT_OF(columns) - layout->for_people);

    ARRAY_EACH(disk, &disks)
        if (((const struct sched_disk *)*disk)->latency.count)
            put_disk(sheet, *disk, layout, sheets);
    ARRAY_FREE(&disks);
}

/* Starts a table in time order. People get the time unrounded, or close rows would look alike. */
static void begin_listing(struct sheet *sheet, const struct sched_layout *layout)
{
    static const struct metric stamp = { "time", .unit = WORDS };

    sheet_add_columns(sheet, layout->for_people ? &stamp : &time_column, 1);
    add_account_columns(sheet, account_columns, !layout->for_people);
}

static void put_entry(struct sheet *sheet, const struct sched *sched, const struct entry *entry,
                      const struct sched_layout *layout)
{
    long long time = entry->time - sched->start;

    if (layout->for_people) {
        char *text = format_text("%3lld.%06lld", time / SECOND, time % SECOND / MICROSECOND);

        sheet_put_text(sheet, text);
        free(text);
    } else {
        sheet_put_number(sheet, clock_seconds(time));
    }
    put_account(sheet, entry->account, !layout->for_people);
}

static void report_events(struct sched *sched, const struct sched_layout *layout,
                          sheet_list *sheets)
{
    static const struct metric columns[] = {
        { "event", .unit = WORDS },       { "to_tid", "TO", .unit = IDENTIFIER },
        { "to_pid", .unit = IDENTIFIER }, { "to_comm", "NAME", .unit = WORDS },
        { "detail", .unit = WORDS },
    };
    entry_list shown = sched->events;
    struct sheet *sheet =
        add_ranked(sheets, "events", "Events", layout->first_events, &shown.count);

    begin_listing(sheet, layout);
    sheet_add_columns(sheet, columns, 1);
    add_account_columns(sheet, columns + 1, !layout->for_people);
    sheet_add_columns(sheet, &columns[COUNT_OF(columns) - 1], 1);
    ARRAY_EACH(entry, &shown) {
        put_entry(sheet, sched, entry, layout);
        sheet_put_text(sheet, entry->kind);
        put_account(sheet, entry->other, !layout->for_people);
        sheet_put_text(sheet, entry->detail);
    }
}

static int compare_entries(const void *first, const void *second)
{
    const struct entry *a = first, *b = second;

    return a->time != b->time ? COMPARE(a->time, b->time)
                              : compare_accounts(a->account, b->account);
}

static void report_wakeup_list(struct sched *sched, const struct sched_layout *layout,
                               sheet_list *sheets)
{
    if (!sched->setup.list_wakeups)
        return;

    struct sheet *sheet = sheets_add(sheets, "wakeup_list", "Wake-ups", NULL, 0);
    begin_listing(sheet, layout);
    add_account_columns(sheet, by_columns, !layout->for_people);
    sheet_add_columns(sheet, wake_columns, 2);
    /* They were listed as the threads got to run. */
    ARRAY_SORT(&sched->wakeup_list, compare_entries);
    ARRAY_EACH(entry, &sched->wakeup_list) {
        put_entry(sheet, sched, entry, layout);
        put_account(sheet, entry->other, !layout->for_people);
        sheet_put_number(sheet, entry->other->interrupt);
        sheet_put_number(sheet, clock_seconds(entry->values[0]));
    }
}

static void report_timeline(struct sched *sched, const struct sched_layout *layout,
                            sheet_list *sheets)
{
    static const struct metric columns[TRACE_COUNT] = {
        [TRACE_CPU] = { "cpu_time", "CPU", .unit = SECONDS },
        [TRACE_DELAY] = { "delay_time", "DELAY", .unit = SECONDS },
        [TRACE_MEMORY] = { "mem_growth", "MEMORY", .unit = BYTES },
        [TRACE_READ] = { "read_bytes", "READ", .unit = BYTES },
        [TRACE_WRITE] = { "write_bytes", "WRITTEN", .unit = BYTES },
    };
    enum state io = features_state(sched, FEATURE_BLOCK | FEATURE_DISKS);
    const enum state states[TRACE_COUNT] = { KNOWN, KNOWN, held_state(sched), io, io };

    if (!sched->setup.interval)
        return;

    struct sheet *sheet = sheets_add(sheets, "timeline", "Timeline", NULL, 0);
    begin_listing(sheet, layout);
    sheet_add_columns(sheet, columns, TRACE_COUNT);
    ARRAY_EACH(entry, &sched->timeline) {
        put_entry(sheet, sched, entry, layout);
        for (int i = 0; i < TRACE_COUNT; i++)
            put_if_traced(sheet, states[i],
                          (double)entry->values[i] * (columns[i].unit == SECONDS ? NANO : 1));
    }
}

typedef void reporter(struct sched *sched, const struct sched_layout *layout, sheet_list *sheets);

void sched_report(struct sched *sched, const struct sched_layout *layout, sheet_list *sheets)
{
    static reporter *const reporters[SCHED_TABLE_COUNT] = {
        [SCHED_SUMMARY] = report_summary,
        [SCHED_THREADS] = report_threads,
        [SCHED_PREEMPTORS] = report_preemptors,
        [SCHED_WAKEUPS] = report_wakeups,
        [SCHED_CPUS] = report_cpus,
        [SCHED_IRQS] = report_irqs,
        [SCHED_DISKS] = report_disks,
        [SCHED_EVENTS] = report_events,
        [SCHED_WAKEUP_LIST] = report_wakeup_list,
        [SCHED_TIMELINE] = report_timeline,
    };

    tracker_settle(&sched->tracker, 0);
    for (int table = 0; table < SCHED_TABLE_COUNT; table++)
        if (layout->tables >> table & 1)
            reporters[table](sched, layout, sheets);
}
