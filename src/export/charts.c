#include "export/charts.h"

#include <math.h>

#include "base/clock.h"
#include "base/text.h"
#include "export/escape.h"
#include "model/format.h"

enum { WIDTH = 1000, LEFT = 56, PLOT_WIDTH = 740, PLOT_HEIGHT = 130, CHART_HEIGHT = 190, TOP = 30 };
enum {
    MOST_CONSUMERS = 5,
    MOST_STALLED = 3,
    LEGEND_LINE = 17,
    LEGEND_CELLS = 26,
    TIME_TICKS = 5,
    CHARTS = 4
};

/* Okabe and Ito's colours, which stay apart for the colour-blind. */
static const char *const colours[] = { "#0072b2", "#e69f00", "#009e73",
                                       "#cc79a7", "#56b4e9", "#d55e00" };

#define OTHER_COLOUR "#c8c8c8"
#define FINDING_COLOUR "#c00"

struct chart {
    struct buffer *out;
    const struct digest *digest;
    int64_t begin, end; /* wall times */
    double top;
    int legend_lines;
};

static double x_of(const struct chart *chart, int64_t wall)
{
    double share =
        ((double)wall - (double)chart->begin) / ((double)chart->end - (double)chart->begin);

    return LEFT + CLAMP(share, 0, 1) * PLOT_WIDTH;
}

static double y_of(const struct chart *chart, double value)
{
    return TOP + PLOT_HEIGHT * (1 - CLAMP(value / chart->top, 0, 1));
}

static void means_of(const struct digest *digest, const struct figure *figure, double scale,
                     double *means)
{
    for (size_t i = 0; i < digest->bucket_count; i++)
        means[i] = figure->series && digest->buckets[i].seconds > 0
                       ? figure->series[i] * scale / digest->buckets[i].seconds
                       : 0;
}

/* Steps, which fall to the axis wherever nothing was recorded. */
static void add_steps(const struct chart *chart, const double *values, bool filled,
                      const char *attributes)
{
    const struct digest *digest = chart->digest;
    char *closing = filled ? format_text("V%dZ", TOP + PLOT_HEIGHT) : copy_text("");
    double reached = -1;

    buffer_printf(chart->out, "<path %s d=\"", attributes);
    for (size_t i = 0; i < digest->bucket_count; i++) {
        const struct bucket *bucket = &digest->buckets[i];
        double left = x_of(chart, bucket->first_wall);
        double right =
            x_of(chart, bucket->first_wall + (int64_t)(fmin(bucket->seconds, 1e9) * 1e9));

        if (fabs(left - reached) > 1)
            buffer_printf(chart->out, "%sM%.1f %.1f", i ? closing : "", left,
                          y_of(chart, filled ? 0 : values[i]));
        reached = fmax(right, left + 0.5);
        buffer_printf(chart->out, "V%.1fH%.1f", y_of(chart, values[i]), reached);
    }
    buffer_printf(chart->out, "%s\"/>\n", closing);
    free(closing);
}

static void add_legend(struct chart *chart, const char *colour, const char *name)
{
    int y = TOP + LEGEND_LINE * chart->legend_lines++;
    struct buffer label = { 0 };
    const char *end = name;
    uint32_t code;

    for (int i = 0; *end && i < LEGEND_CELLS; i++)
        end += MAX(text_decode(end, &code), 1);
    buffer_add(&label, name, end - name);
    buffer_printf(chart->out,
                  "<rect x=\"%d\" y=\"%d\" width=\"10\" height=\"10\" fill=\"%s\"/><text x=\"%d\" "
                  "y=\"%d\"><title>",
                  LEFT + PLOT_WIDTH + 14, y, colour, LEFT + PLOT_WIDTH + 28, y + 9);
    escape_markup(chart->out, name);
    buffer_add_text(chart->out, "</title>");
    escape_markup(chart->out, label.data);
    buffer_add_text(chart->out, *end ? "&#8230;</text>\n" : "</text>\n");
    buffer_free(&label);
}

static void add_series(const struct chart *chart, const double *values, const char *colour,
                       bool filled, bool dashed)
{
    char *attributes = format_text(filled ? "fill=\"%s\"%s" : "fill=\"none\" stroke=\"%s\"%s",
                                   colour, dashed ? " stroke-dasharray=\"3 2\"" : "");

    add_steps(chart, values, filled, attributes);
    free(attributes);
}

/* The next 1, 2 or 4 times a power of ten, or for bytes the next power of two. */
static double round_up(double value, enum unit unit)
{
    double step = pow(10, floor(log10(fmax(value, 1))));

    if (unit == BYTES)
        return exp2(ceil(log2(fmax(value, 1024))));
    return step * (value <= step ? 1 : value <= 2 * step ? 2 : value <= 4 * step ? 4 : 10);
}

static void add_axes(struct chart *chart, const char *title, enum unit unit)
{
    int64_t span = chart->end - chart->begin;

    buffer_printf(chart->out,
                  "<text x=\"%d\" y=\"18\" font-weight=\"bold\" font-size=\"13\">%s</text>\n", LEFT,
                  title);
    for (int i = 0; i <= 2; i++) {
        double value = chart->top * i / 2, y = y_of(chart, value);

        buffer_printf(chart->out,
                      "<path d=\"M%d %.1fh%d\" stroke=\"#0002\"/><text x=\"%d\" y=\"%.1f\" "
                      "text-anchor=\"end\">%s%s</text>\n",
                      LEFT, y, PLOT_WIDTH, LEFT - 6, y + 4,
                      brief(value, unit == PERCENT ? NUMBER : unit).text,
                      unit == PERCENT ? "%" : "");
    }
    for (int i = 0; i < TIME_TICKS; i++) {
        int64_t wall = chart->begin + span / (TIME_TICKS - 1) * i;

        buffer_printf(chart->out, "<text x=\"%.1f\" y=\"%d\" text-anchor=\"middle\">",
                      x_of(chart, wall), TOP + PLOT_HEIGHT + 16);
        clock_format_local(chart->out, wall, span > 12 * HOUR ? "%m-%d %H:%M" : "%T");
        buffer_add_text(chart->out, "</text>\n");
    }
    if (chart->digest->episodes.count)
        add_legend(chart, FINDING_COLOUR, "a finding stood");
    ARRAY_EACH(episode, &chart->digest->episodes) {
        double left = x_of(chart, episode->first_wall);

        buffer_printf(
            chart->out, "<rect x=\"%.1f\" y=\"%d\" width=\"%.1f\" height=\"4\" fill=\"%s\"><title>",
            left, TOP - 6, fmax(x_of(chart, episode->last_wall) - left, 2), FINDING_COLOUR);
        escape_markup(chart->out, episode->message);
        buffer_add_text(chart->out, "</title></rect>\n");
    }
}

/* The host's total lies behind its consumers, so what shows of it is the rest. */
static void add_stacked(struct chart *chart, enum host_figure figure, double scale,
                        const char *title, enum unit unit)
{
    const struct digest *digest = chart->digest;
    const struct account *host = ledger_host(digest->ledgers[LEDGER_HOST]);
    double layers[MOST_CONSUMERS + 1][MOST_BUCKETS] = { { 0 } }, total[MOST_BUCKETS] = { 0 },
                                   peaks[MOST_BUCKETS] = { 0 }, highest = 0;
    account_list top = { 0 };

    ledger_top(digest->ledgers[LEDGER_CONSUMERS], figure, isfinite(scale) ? MOST_CONSUMERS : 0,
               &top);
    for (size_t i = 0; i < top.count; i++) {
        means_of(digest, &top.items[i]->figures[figure], scale, layers[i + 1]);
        for (size_t bucket = 0; bucket < digest->bucket_count; bucket++)
            layers[i + 1][bucket] += layers[i][bucket];
    }
    for (size_t bucket = 0; bucket < digest->bucket_count; bucket++) {
        peaks[bucket] = digest->buckets[bucket].peaks[figure];
        highest = fmax(highest, fmax(peaks[bucket], layers[top.count][bucket]));
    }
    chart->top = figure == HOST_CPU ? 100 : round_up(highest, unit);
    if (host && host->figures[figure].known) {
        means_of(digest, &host->figures[figure], 1, total);
        add_series(chart, total, OTHER_COLOUR, true, false);
    }
    for (size_t i = top.count; i--;)
        add_series(chart, layers[i + 1], colours[i], true, false);
    for (size_t i = 0; i < top.count; i++)
        add_legend(chart, colours[i], top.items[i]->name);
    add_legend(chart, OTHER_COLOUR,
               host && host->figures[figure].known ? "the rest" : "the total is unknown");
    if (digest->frames_per_bucket > 1 && host && host->figures[figure].known) {
        add_series(chart, peaks, "#555", false, true);
        add_legend(chart, "#555", "highest sample");
    }
    add_axes(chart, title, unit);
    ARRAY_FREE(&top);
}

/* Stalls do not add up, so these are lines: the host's, and the worst cgroup's for each. */
static void add_pressure(struct chart *chart)
{
    static const char *const resources[MOST_STALLED] = { "CPU", "memory", "I/O" };
    const struct digest *digest = chart->digest;
    const struct account *host = ledger_host(digest->ledgers[LEDGER_HOST]);
    double means[MOST_BUCKETS] = { 0 };
    account_list worst = { 0 };

    chart->top = 100;
    for (size_t i = 0; i < MOST_STALLED; i++) {
        if (!host || !host->figures[HOST_CPU_PRESSURE + i].known)
            continue;
        means_of(digest, &host->figures[HOST_CPU_PRESSURE + i], 1, means);
        add_series(chart, means, colours[i], false, false);
        add_legend(chart, colours[i], resources[i]);
        ledger_top(digest->ledgers[LEDGER_STALLS], i, 1, &worst);
        if (worst.count) {
            char *name = format_text("%s: %s", resources[i], path_leaf(worst.items[0]->name));

            means_of(digest, &worst.items[0]->figures[i], 1, means);
            add_series(chart, means, colours[MOST_STALLED + i], false, true);
            add_legend(chart, colours[MOST_STALLED + i], name);
            free(name);
        }
    }
    if (!chart->legend_lines)
        add_legend(chart, OTHER_COLOUR, "unknown");
    add_axes(chart, "Pressure: time in which tasks waited, on the host and in the worst cgroups",
             PERCENT);
    ARRAY_FREE(&worst);
}

static struct chart *begin_chart(struct chart *chart, int index)
{
    chart->legend_lines = 0;
    buffer_printf(chart->out, "%s<g transform=\"translate(0 %d)\">\n", index ? "</g>\n" : "",
                  index * CHART_HEIGHT);
    return chart;
}

void charts_write(struct buffer *out, const struct digest *digest)
{
    struct chart chart = {
        out, digest, digest->buckets[0].first_wall, digest->buckets[0].first_wall + 1, 0, 0
    };

    /* The wall clock may have been set back meanwhile. */
    for (size_t i = 0; i < digest->bucket_count; i++) {
        chart.begin = MIN(chart.begin, digest->buckets[i].first_wall);
        chart.end = MAX(chart.end, digest->buckets[i].last_wall);
    }
    buffer_printf(out,
                  "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 %d %d\" "
                  "font-family=\"sans-serif\" font-size=\"11\" role=\"img\">\n"
                  "<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n",
                  WIDTH, CHARTS * CHART_HEIGHT);
    add_stacked(begin_chart(&chart, 0), HOST_CPU, 1 / digest->cpus, "CPU, of the whole machine",
                PERCENT);
    add_stacked(begin_chart(&chart, 1), HOST_MEMORY, 1,
                "Memory: resident sizes, against the machine's use", BYTES);
    add_stacked(begin_chart(&chart, 2), HOST_BLOCK, 1,
                "Block I/O per second: tasks' writes count when they reach the cache", BYTES);
    add_pressure(begin_chart(&chart, 3));
    buffer_add_text(out, "</g>\n</svg>\n");
}
