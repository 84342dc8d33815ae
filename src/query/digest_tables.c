/* The tables of a report. */
#include <math.h>

#include "base/clock.h"
#include "query/digest.h"

struct tables {
    const struct digest *digest;
    bool for_programs;
    sheet_list *sheets;
};

static const struct ranking {
    const char *name, *title, *label;
    enum ledger_kind ledger;
    unsigned by, figures;
    bool placed;
} rankings[] = {
    { "threads", "Threads, by CPU", "thread", LEDGER_THREADS, 0, 3, true },
    { "threads_io", "Threads, by block I/O", "thread", LEDGER_THREADS, 2, 3, true },
    { "procs", "Processes, by memory", "process", LEDGER_PROCESSES, 0, 2, true },
    { "cgroups", "Cgroups, by CPU", "cgroup", LEDGER_CGROUPS, 0, 4, false },
    { "disks", "Disks, by traffic", "disk", LEDGER_DISKS, 0, 5, false },
};

static void put_time(const struct tables *tables, struct sheet *sheet, int64_t wall)
{
    struct buffer text = { 0 };

    if (tables->for_programs)
        clock_format_utc(&text, wall);
    else
        clock_format_local(&text, wall, "%F %T");
    sheet_put_text(sheet, text.data);
    buffer_free(&text);
}

static void put_if_known(struct sheet *sheet, double number)
{
    sheet_put(sheet, isfinite(number) ? value_number(number) : value_unknown(UNREAD));
}

static void add_machine(const struct tables *tables)
{
    static const struct metric machine[] = {
        { .name = "hostname", .unit = WORDS },
        { .name = "kernel", .unit = WORDS },
        { .name = "architecture", .unit = WORDS },
        { .name = "cpus" },
        { .name = "mem_total", .title = "MEMORY", .unit = BYTES },
    };
    static const struct metric period[] = {
        { .name = "from", .unit = WORDS },
        { .name = "to", .unit = WORDS },
        { .name = "recorded", .unit = SECONDS },
        { .name = "samples" },
        { .name = "gaps" },
    };
    const struct digest *digest = tables->digest;
    struct sheet *sheet =
        sheets_add(tables->sheets, "machine", "Machine", machine, COUNT_OF(machine));
    struct buffer title = { 0 };

    sheet_put_text(sheet, digest->hostname);
    sheet_put_text(sheet, digest->kernel);
    sheet_put_text(sheet, digest->architecture);
    put_if_known(sheet, digest->cpus);
    put_if_known(sheet, digest->memory);
    clock_format_local(&title, digest->buckets[0].first_wall, "Period, in %Z");
    sheet = sheets_add(tables->sheets, "period", title.data, period, COUNT_OF(period));
    put_time(tables, sheet, digest->buckets[0].first_wall);
    put_time(tables, sheet, digest->buckets[digest->bucket_count - 1].last_wall);
    sheet_put_number(sheet, digest->seconds);
    sheet_put_number(sheet, (double)digest->frames);
    sheet_put_number(sheet, (double)digest->gaps);
    buffer_free(&title);
}

static int by_start(const void *one, const void *other)
{
    const struct episode *first = *(const struct episode *const *)one,
                         *second = *(const struct episode *const *)other;

    return first->first_wall != second->first_wall ? COMPARE(first->first_wall, second->first_wall)
                                                   : COMPARE(first, second);
}

/* A rule that must hold for longer is noticed later, though its trouble may have come first. */
static void add_findings(const struct tables *tables)
{
    static const struct metric columns[] = {
        { .name = "from", .unit = WORDS },
        { .name = "duration", .title = "FOR", .unit = SECONDS },
        { .name = "rule", .unit = WORDS },
        { .name = "message", .title = "AS IT BEGAN", .unit = WORDS },
    };
    struct sheet *sheet =
        sheets_add(tables->sheets, "findings", "Findings", columns, COUNT_OF(columns));

    ARRAY(const struct episode *) order = { 0 };
    ARRAY_EACH(episode, &tables->digest->episodes)
        ARRAY_PUSH(&order, episode);
    ARRAY_SORT(&order, by_start);
    for (size_t i = 0; i < order.count; i++) {
        const struct episode *episode = order.items[i];

        put_time(tables, sheet, episode->first_wall);
        sheet_put_number(sheet, clock_seconds(MAX(episode->last_wall - episode->first_wall, 0)));
        sheet_put_text(sheet, episode->rule);
        sheet_put_text(sheet, episode->message);
    }
    ARRAY_FREE(&order);
    if (!sheet_rows(sheet))
        sheets_add_note(tables->sheets, "No findings.");
    if (tables->digest->episodes_left_out)
        sheets_add_note(tables->sheets, "%llu later findings are left out; --from shows them.",
                        (unsigned long long)tables->digest->episodes_left_out);
}

static void add_marks(const struct tables *tables)
{
    static const struct metric columns[] = {
        { .name = "time", .unit = WORDS },
        { .name = "mark", .unit = WORDS },
    };
    struct sheet *sheet = sheets_add(tables->sheets, "marks", "Marks", columns, COUNT_OF(columns));

    ARRAY_EACH(mark, &tables->digest->marks) {
        put_time(tables, sheet, mark->wall);
        sheet_put_text(sheet, mark->text);
    }
}

static void add_figure_columns(struct sheet *sheet, const struct ledger *ledger, size_t figures)
{
    for (size_t i = 0; i < figures; i++) {
        const struct metric *metric = ledger_metric(ledger, i);

        for (int peak = 0; metric && peak <= 1; peak++) {
            char *name = format_text("%s_%s", metric->name, peak ? "peak" : "mean");

            sheet_add_columns(sheet,
                              &(struct metric){ .name = name,
                                                .title = peak ? "PEAK" : metric->title,
                                                .unit = metric->unit },
                              1);
            free(name);
        }
    }
}

static void put_figures(const struct tables *tables, struct sheet *sheet,
                        const struct ledger *ledger, const struct account *account, size_t figures)
{
    for (size_t i = 0; i < figures; i++) {
        const struct figure *figure = &account->figures[i];

        if (ledger_metric(ledger, i)) {
            put_if_known(sheet, figure->known && tables->digest->seconds > 0
                                    ? figure->sum / tables->digest->seconds
                                    : NAN);
            put_if_known(sheet, figure->known ? figure->peak : NAN);
        }
    }
}

static void add_host(const struct tables *tables)
{
    const struct ledger *ledger = tables->digest->ledgers[LEDGER_HOST];
    struct sheet *sheet =
        sheets_add(tables->sheets, "host",
                   "Host: the mean over the whole period, and the highest sample", NULL, 0);

    add_figure_columns(sheet, ledger, MOST_FIGURES);
    if (ledger_host(ledger))
        put_figures(tables, sheet, ledger, ledger_host(ledger), MOST_FIGURES);
}

static void add_ranking(const struct tables *tables, const struct ranking *ranking, size_t top)
{
    const struct ledger *ledger = tables->digest->ledgers[ranking->ledger];
    struct sheet *sheet = sheets_add(tables->sheets, ranking->name, ranking->title,
                                     &(struct metric){ .name = ranking->label, .unit = WORDS }, 1);
    account_list accounts = { 0 };

    add_figure_columns(sheet, ledger, ranking->figures);
    sheet_add_columns(sheet, &(struct metric){ .name = "where", .unit = WORDS }, ranking->placed);
    ledger_top(ledger, ranking->by, top, &accounts);
    ARRAY_EACH(account, &accounts) {
        sheet_put_text(sheet, (*account)->name);
        put_figures(tables, sheet, ledger, *account, ranking->figures);
        if (ranking->placed)
            sheet_put_text(sheet, (*account)->place);
    }
    ARRAY_FREE(&accounts);
}

void digest_tabulate(const struct digest *digest, size_t top, bool for_programs, sheet_list *sheets)
{
    const struct tables tables = { digest, for_programs, sheets };

    add_machine(&tables);
    add_findings(&tables);
    if (digest->marks.count)
        add_marks(&tables);
    add_host(&tables);
    for (size_t i = 0; i < COUNT_OF(rankings); i++)
        add_ranking(&tables, &rankings[i], top);
}
