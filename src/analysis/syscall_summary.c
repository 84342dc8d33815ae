#include "analysis/syscall_summary.h"

#include <string.h>

#include "base/clock.h"

/* Any busy thread is in some call when the trace ends; that alone does not make it blocked. */
#define SHORTEST_BLOCK MILLISECOND

static const struct metric who_columns[] = {
    { .name = "pid", .unit = IDENTIFIER },
    { .name = "tid", .unit = IDENTIFIER },
    { .name = "comm", .unit = WORDS },
};

static const struct metric share_column = { .name = "share", .unit = PERCENT };
static const struct metric syscall_column = { .name = "syscall", .unit = WORDS };
static const struct metric function_column = { .name = "function", .unit = WORDS };
/* Counts are identifiers here so that text shows every digit. */
static const struct metric calls_column = { .name = "calls", .unit = IDENTIFIER };
static const struct metric errors_column = { .name = "errors", .unit = IDENTIFIER };

static const struct metric time_columns[] = {
    { .name = "total", .unit = SECONDS },
    { .name = "min", .unit = SECONDS },
    { .name = "avg", .unit = SECONDS },
    { .name = "max", .unit = SECONDS },
    { .name = "p50", .unit = SECONDS },
    { .name = "p99", .unit = SECONDS },
    { .name = "stderr_percent", .title = "STDERR%", .unit = PERCENT },
};

static const struct metric blocked_columns[] = {
    { .name = "duration", .unit = SECONDS },
    { .name = "blocked_in", .title = "SYSCALL", .unit = WORDS },
    { .name = "arguments", .unit = WORDS },
};

static const struct metric tracepoint_columns[] = {
    { .name = "event", .unit = WORDS },
    { .name = "count", .unit = IDENTIFIER },
    { .name = "min_gap", .title = "MIN GAP", .unit = SECONDS },
    { .name = "max_gap", .title = "MAX GAP", .unit = SECONDS },
};

struct row {
    const char *name;
    struct tally tally;
};

struct group {
    const struct traced_thread *first; /* the leader, if that was seen */
    uint64_t events;
    ARRAY(struct row) rows;
};

struct summary {
    struct syscall_log *log;
    struct summary_style style;
    ARRAY(struct group) groups;
    uint64_t events;
};

/* By name, as a thread that executes a 32-bit program has two slots for one call. */
static struct row *row_of(const struct syscall_log *log, struct group *group, unsigned slot)
{
    const char *name = slot < CALL_SLOTS ? log->table->calls[slot].name
                                         : log->points.items[slot - CALL_SLOTS].name;

    ARRAY_EACH(row, &group->rows)
        if ((row->tally.slot < CALL_SLOTS) == (slot < CALL_SLOTS) && strcmp(row->name, name) == 0)
            return row;
    ARRAY_PUSH(&group->rows, (struct row){ name, { .slot = slot } });
    return &group->rows.items[group->rows.count - 1];
}

static int compare_rows(const void *a, const void *b)
{
    const struct row *first = a, *second = b;
    int order = COMPARE(second->tally.times.total, first->tally.times.total);

    return order ? order : strcmp(first->name, second->name);
}

static int compare_groups(const void *a, const void *b)
{
    const struct group *first = a, *second = b;
    int order = COMPARE(second->events, first->events);

    return order ? order : COMPARE(first->first->tid, second->first->tid);
}

static void gather(struct summary *summary)
{
    enum summary_grouping grouping = summary->style.grouping;
    struct map places = { 0 };

    for (size_t i = 0; i < summary->log->threads.all.count; i++) {
        const struct traced_thread *thread = summary->log->threads.all.items[i];
        uint64_t id = grouping == BY_THREAD    ? i
                      : grouping == BY_PROCESS ? (uint64_t)thread->pid
                                               : 0;
        struct map_entry *place = map_put(&places, KEY(id, 0));

        if (!place->number) {
            ARRAY_PUSH(&summary->groups, (struct group){ .first = thread });
            place->number = summary->groups.count;
        }

        struct group *group = &summary->groups.items[place->number - 1];
        /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a new entry of a map is 0 */
        group->events += thread_events(thread);
        if (thread->tid == thread->pid && *thread->comm)
            group->first = thread;
        summary->events += thread_events(thread);
        ARRAY_EACH(tally, &thread->tallies)
            tally_merge(&row_of(summary->log, group, tally->slot)->tally, tally);
    }
    map_free(&places);
    ARRAY_SORT(&summary->groups, compare_groups);
    ARRAY_EACH(group, &summary->groups)
        ARRAY_SORT(&group->rows, compare_rows);
}

static void put_who(struct sheet *sheet, const struct traced_thread *thread, bool whole_process)
{
    struct value none = value_unknown(NOT_APPLICABLE);

    sheet_put(sheet, thread->pid ? value_number(thread->pid) : none);
    sheet_put(sheet, thread->tid && !whole_process ? value_number(thread->tid) : none);
    sheet_put(sheet, *thread->comm ? value_text(thread->comm) : value_unknown(UNREAD));
}

static void put_times(struct sheet *sheet, const struct tally *tally)
{
    const struct histogram *times = &tally->times;
    const double total = (double)times->total;
    const double figures[] = { total,
                               (double)times->least,
                               total / (double)MAX(times->count, 1),
                               (double)times->most,
                               histogram_percentile(times, 50),
                               histogram_percentile(times, 99) };

    for (size_t i = 0; i < COUNT_OF(figures); i++)
        sheet_put(sheet,
                  times->count ? value_number(figures[i] / SECOND) : value_unknown(EVENTS_LOST));
    sheet_put(sheet, tally_standard_error(tally));
}

static struct sheet *add_tally_sheet(const struct summary *summary, sheet_list *sheets,
                                     const char *title, bool probes)
{
    struct sheet *sheet = sheets_add(sheets, probes ? "probes" : "syscalls", title, NULL, 0);

    if (!summary->style.headings) {
        sheet_add_columns(sheet, who_columns, COUNT_OF(who_columns));
        sheet_add_columns(sheet, &share_column, 1);
    }
    sheet_add_columns(sheet, probes ? &function_column : &syscall_column, 1);
    sheet_add_columns(sheet, &calls_column, 1);
    sheet_add_columns(sheet, &errors_column, !probes);
    sheet_add_columns(sheet, time_columns, COUNT_OF(time_columns));
    return sheet;
}

static double share_of(const struct summary *summary, const struct group *group)
{
    return 100.0 * (double)group->events / (double)summary->events;
}

static void put_rows(const struct summary *summary, const struct group *group, struct sheet *sheet,
                     bool probes)
{
    ARRAY_EACH(row, &group->rows) {
        if ((row->tally.slot >= CALL_SLOTS) != probes)
            continue;
        if (!summary->style.headings) {
            put_who(sheet, group->first, summary->style.grouping != BY_THREAD);
            sheet_put_number(sheet, share_of(summary, group));
        }
        sheet_put_text(sheet, row->name);
        sheet_put_number(sheet, (double)row->tally.calls);
        if (!probes)
            sheet_put_number(sheet, (double)row->tally.errors);
        put_times(sheet, &row->tally);
    }
}

static char *heading_of(const struct summary *summary, const struct group *group)
{
    const struct traced_thread *thread = group->first;
    enum summary_grouping grouping = summary->style.grouping;
    struct buffer heading = { 0 };

    if (grouping != ALL_TOGETHER) {
        buffer_add_text(&heading, *thread->comm ? thread->comm : "?");
        if (thread->pid)
            buffer_printf(&heading, "/%d", grouping == BY_THREAD ? thread->tid : thread->pid);
        buffer_add_text(&heading, ": ");
    }
    buffer_printf(&heading, "%llu event%s", (unsigned long long)group->events,
                  group->events == 1 ? "" : "s");
    if (grouping != ALL_TOGETHER)
        buffer_printf(&heading, ", %.1f%%", share_of(summary, group));
    return buffer_take(&heading);
}

static void add_tallies(const struct summary *summary, sheet_list *sheets, bool probes)
{
    struct sheet *all =
        summary->style.headings ? NULL : add_tally_sheet(summary, sheets, "", probes);

    ARRAY_EACH(group, &summary->groups) {
        bool has_rows = false;

        ARRAY_EACH(row, &group->rows)
            has_rows |= (row->tally.slot >= CALL_SLOTS) == probes;
        if (!has_rows)
            continue;

        char *heading = heading_of(summary, group);
        put_rows(summary, group, all ? all : add_tally_sheet(summary, sheets, heading, probes),
                 probes);
        free(heading);
    }
}

static void add_blocked(struct syscall_log *log, int64_t now, sheet_list *sheets)
{
    struct sheet *sheet =
        sheets_add(sheets, "blocked", "Still blocked", who_columns, COUNT_OF(who_columns));

    sheet_add_columns(sheet, blocked_columns, COUNT_OF(blocked_columns));
    for (size_t i = 0; i < log->threads.all.count; i++) {
        struct traced_thread *thread = log->threads.all.items[i];
        const struct syscall *syscall = &log->table->calls[thread->call.slot];
        int64_t entered = thread->call.entered;

        if (!thread->in_call || thread->exited || !syscall->selected ||
            thread->pid == log->waiting || now - entered < SHORTEST_BLOCK)
            continue;
        put_who(sheet, thread, false);
        sheet_put(sheet, entered > log->last_gap ? value_number(clock_seconds(now - entered))
                                                 : value_unknown(NO_BASELINE));
        sheet_put_text(sheet, syscall->name);
        sheet_put_text(sheet, log_arguments(log, thread, NO_RESULT));
    }
}

static void add_tracepoints(const struct syscall_log *log, sheet_list *sheets)
{
    struct sheet *sheet = sheets_add(sheets, "tracepoints", "Tracepoints", tracepoint_columns,
                                     COUNT_OF(tracepoint_columns));
    struct value none = value_unknown(NOT_APPLICABLE);

    ARRAY_EACH(point, &log->points) {
        if (point->is_probe)
            continue;
        sheet_put_text(sheet, point->name);
        sheet_put_number(sheet, (double)point->hits);
        sheet_put(sheet, point->hits > 1 ? value_number(clock_seconds(point->shortest_gap)) : none);
        sheet_put(sheet, point->hits > 1 ? value_number(clock_seconds(point->longest_gap)) : none);
    }
}

void summary_add_sheets(struct syscall_log *log, struct summary_style style, int64_t now,
                        sheet_list *sheets)
{
    struct summary summary = { .log = log, .style = style };

    gather(&summary);
    add_tallies(&summary, sheets, false);
    add_tallies(&summary, sheets, true);
    add_blocked(log, now, sheets);
    add_tracepoints(log, sheets);
    if (log->threads.summed)
        sheets_add_note(sheets, "(others) is the sum of the %llu least busy threads that exited",
                        (unsigned long long)log->threads.summed);
    ARRAY_EACH(group, &summary.groups) {
        ARRAY_EACH(row, &group->rows)
            histogram_free(&row->tally.times);
        ARRAY_FREE(&group->rows);
    }
    ARRAY_FREE(&summary.groups);
}

static void put_loss(struct sheet *sheet, const char *what, uint64_t count)
{
    if (!count)
        return;
    sheet_put_text(sheet, what);
    sheet_put_number(sheet, (double)count);
}

void losses_add_sheet(const struct trace_losses *losses, sheet_list *sheets)
{
    static const struct metric columns[] = {
        { .name = "what", .unit = WORDS },
        { .name = "count", .unit = IDENTIFIER },
    };
    struct sheet *sheet = sheets_add(sheets, "lost", "Lost", columns, COUNT_OF(columns));

    put_loss(sheet, "events", losses->events);
    put_loss(sheet, "lines", losses->lines);
    put_loss(sheet, "calls", losses->calls);
}

static void note_loss(sheet_list *sheets, uint64_t count, const char *rest)
{
    if (count)
        sheets_add_note(sheets, "lost %llu %s", (unsigned long long)count, rest);
}

void losses_add_notes(const struct trace_losses *losses, sheet_list *sheets)
{
    note_loss(sheets, losses->events,
              "events, so the results are incomplete; give a larger --buffer, or trace less");
    note_loss(sheets, losses->lines,
              "lines, which a summary still counts; give a larger --buffer, -e or --duration");
    note_loss(sheets, losses->calls,
              "calls, as the kernel's tables were full; trace fewer threads, or --without bpf");
    if (losses->caveat)
        sheets_add_note(sheets, "%s", losses->caveat);
}
