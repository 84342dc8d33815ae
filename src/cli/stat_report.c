#include "cli/stat_report.h"

#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "model/format.h"

/* One value over the runs in which it was known. */
struct series {
    struct hptop_result last;
    double runs, mean, squares, least, most, running;
};

struct stat_report {
    FILE *stream;
    struct printer *printer; /* NULL for text */
    enum stat_layout layout;
    const struct hptop_plan *plan;
    int64_t runs, sequence;
    struct series series[HPTOP_MOST_RESULTS];
};

static const struct metric interval_columns[] = {
    { .name = "time", .kind = TEXT },
    { .name = "seq" },
    { .name = "interval" },
};

static const struct metric columns[] = {
    { .name = "event", .kind = TEXT },        { .name = "value" },
    { .name = "unit", .kind = TEXT },         { .name = "running" },
    { .name = "user_only", .unit = BOOLEAN }, { .name = "reason", .kind = TEXT },
};

static const struct metric spread_columns[] = {
    { .name = "runs" }, { .name = "stddev" }, { .name = "stderr_percent" },
    { .name = "min" },  { .name = "max" },
};

static const struct {
    const char *name, *suffix;
    int decimals;
} units[] = {
    [HPTOP_UNIT_COUNT] = { "count", "", 0 },
    [HPTOP_UNIT_SECONDS] = { "seconds", "s", 6 },
    [HPTOP_UNIT_RATIO] = { "ratio", "", 3 },
    [HPTOP_UNIT_PERCENT] = { "percent", "%", 2 },
};

struct stat_report *stat_report_create(FILE *stream, enum format format, enum stat_layout layout,
                                       const struct hptop_plan *plan)
{
    struct stat_report *report = NEW(struct stat_report);

    report->stream = stream;
    report->layout = layout;
    report->plan = plan;
    if (format == FORMAT_TEXT)
        return report;
    report->printer = printer_create(stream, format);
    if (layout == STAT_INTERVALS)
        printer_add_columns(report->printer, interval_columns, COUNT_OF(interval_columns));
    printer_add_columns(report->printer, columns, COUNT_OF(columns));
    if (layout == STAT_REPEATS)
        printer_add_columns(report->printer, spread_columns, COUNT_OF(spread_columns));
    return report;
}

void stat_report_free(struct stat_report *report)
{
    if (report)
        printer_free(report->printer);
    free(report);
}

void stat_report_add(struct stat_report *report, const struct hptop_set *set, int64_t elapsed)
{
    report->runs++;
    for (int i = 0; i < hptop_result_count(report->plan); i++) {
        struct series *series = &report->series[i];

        hptop_result_get(report->plan, set, clock_seconds(elapsed), i, &series->last);

        double value = series->last.value, step = value - series->mean;
        if (isnan(value))
            continue;
        series->least = series->runs ? MIN(series->least, value) : value;
        series->most = MAX(series->most, value);
        series->runs++;
        series->mean += step / series->runs;
        series->squares += step * (value - series->mean);
        series->running += (series->last.running - series->running) / series->runs;
    }
}

/* NaN, which prints as unknown, for fewer than two runs. */
static double deviation(const struct series *series)
{
    return series->runs > 1 ? sqrt(series->squares / (series->runs - 1)) : NAN;
}

static double error_percent(const struct series *series)
{
    double spread = deviation(series);

    return spread > 0 ? 100 * spread / (sqrt(series->runs) * series->mean) : spread;
}

static double elapsed_seconds(const struct stat_report *report)
{
    return report->series[hptop_result_count(report->plan) - 1].mean;
}

static void print_row(const struct stat_report *report, const struct series *series,
                      const char *time)
{
    struct printer *printer = report->printer;
    bool known = series->runs > 0;

    if (report->layout == STAT_INTERVALS) {
        printer_put_text(printer, time);
        printer_put_number(printer, (double)report->sequence);
        printer_put_number(printer, elapsed_seconds(report));
    }
    printer_put_text(printer, series->last.name);
    printer_put_number(printer, known ? series->mean : NAN);
    printer_put_text(printer, units[series->last.unit].name);
    printer_put_number(printer, known ? series->running : series->last.running);
    printer_put_number(printer, series->last.user_only);
    printer_put_text(printer, known ? NULL : series->last.reason);
    if (report->layout == STAT_REPEATS) {
        printer_put_number(printer, series->runs);
        printer_put_number(printer, deviation(series));
        printer_put_number(printer, error_percent(series));
        printer_put_number(printer, known ? series->least : NAN);
        printer_put_number(printer, known ? series->most : NAN);
    }
}

/* Commas part the thousands, in every locale. */
static void format_grouped(struct buffer *out, double number, int decimals)
{
    char *digits = format_text("%.*f", decimals, number);
    size_t whole = strspn(digits, "0123456789");

    for (size_t i = 0; digits[i]; i++) {
        if (i && i < whole && (whole - i) % 3 == 0)
            buffer_add_byte(out, ',');
        buffer_add_byte(out, digits[i]);
    }
    free(digits);
}

static void add_remarks(struct buffer *out, const struct stat_report *report,
                        const struct series *series)
{
    if (series->last.unit == HPTOP_UNIT_COUNT && elapsed_seconds(report) > 0)
        buffer_printf(out, "  %s/s", brief(series->mean / elapsed_seconds(report), NUMBER).text);
    if (series->runs > 1)
        buffer_printf(out, "  +- %.2f%%", error_percent(series));
    if (series->runs < (double)report->runs)
        buffer_printf(out, "  (known in %.0f runs)", series->runs);
    if (series->running < 100)
        buffer_printf(out, "  (counted %.1f%% of the time)", series->running);
    if (series->last.user_only)
        buffer_add_text(out, "  (user side only)");
}

static void print_line(const struct stat_report *report, const struct series *series, int width)
{
    struct buffer number = { 0 }, remarks = { 0 };

    if (series->runs) {
        format_grouped(&number, series->mean, units[series->last.unit].decimals);
        add_remarks(&remarks, report, series);
    } else {
        buffer_add_byte(&number, '?');
        buffer_printf(&remarks, "  %s", series->last.reason);
    }
    fprintf(report->stream, "%18s %-1s  %-*s%s\n", number.data,
            series->runs ? units[series->last.unit].suffix : "", remarks.length ? width : 0,
            series->last.name, buffer_text(&remarks));
    buffer_free(&number);
    buffer_free(&remarks);
}

static void print_text(const struct stat_report *report, const char *time)
{
    int count = hptop_result_count(report->plan), width = 0;

    if (report->layout == STAT_INTERVALS)
        fprintf(report->stream, "%s%s\n", report->sequence > 1 ? "\n" : "", time);
    if (report->layout == STAT_REPEATS)
        fprintf(report->stream, "Mean of %lld run%s, with its standard error\n",
                (long long)report->runs, report->runs == 1 ? "" : "s");
    for (int i = 0; i < count; i++)
        width = MAX(width, (int)strlen(report->series[i].last.name));
    for (int i = 0; i < count; i++)
        print_line(report, &report->series[i], width);
}

void stat_report_print(struct stat_report *report)
{
    struct buffer time = { 0 };

    if (!report->runs)
        return;
    report->sequence++;
    if (report->printer) {
        clock_format_utc(&time, clock_read(CLOCK_REALTIME));
        for (int i = 0; i < hptop_result_count(report->plan); i++)
            print_row(report, &report->series[i], time.data);
    } else {
        clock_format_local(&time, clock_read(CLOCK_REALTIME), "%H:%M:%S");
        print_text(report, time.data);
    }
    fflush(report->stream);
    buffer_free(&time);
    report->runs = 0;
    memset(report->series, 0, sizeof report->series);
}
