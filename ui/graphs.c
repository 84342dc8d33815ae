/* The past of single rows: a sparkline for each in the table, and graphs in the details. */
#include <math.h>

#include "base/clock.h"
#include "model/format.h"
#include "ui/details.h"

enum { GRAPH_DEPTH = 180, GRAPH_HEIGHT = 3, LABEL_WIDTH = 20 };

#define GRAPHED_COLUMNS "cpu,mem,block,net"

static bool has_history(const struct query *query, int column)
{
    if (column == NO_COLUMN)
        return false;

    const struct metric *metric = catalog_metric(query->catalog, column);
    return metric->unit != WORDS && metric->unit != IDENTIFIER && metric->unit != BOOLEAN &&
           metric->show != AGE &&
           (query->group == NO_COLUMN || (metric->sum == ADD && metric->kind != DERIVED));
}

int sparkline_column(const struct page *page)
{
    const struct query *query = page->query;
    int cpu = catalog_find(query->catalog, "cpu", NULL);

    return has_history(query, query->sort)                                ? query->sort
           : query->view->entity == ENTITY_CPU && has_history(query, cpu) ? cpu
                                                                          : NO_COLUMN;
}

/* A graph reaches up to its own highest value, but does not make much of a trifle. */
static double top_of(const double *values, size_t count, enum unit unit)
{
    double top = unit == PERCENT ? 25 : unit == BYTES ? MIB : unit == SECONDS ? 0.001 : 1;

    for (size_t i = 0; i < count; i++)
        top = fmax(top, values[i]);
    return top;
}

static struct history *history_of(struct screen *screen, struct history **slot, enum entity entity,
                                  const char *columns, const struct key *only)
{
    if (!history_is_of(*slot, entity, columns, only)) {
        history_free(*slot);
        *slot = history_create(screen->start->tape, entity, columns,
                               only ? GRAPH_DEPTH : SPARKLINE_WIDTH, only);
    }
    history_update(*slot, screen->cursor);
    return *slot;
}

void sparkline_add(struct buffer *out, struct screen *screen, const struct page *page, size_t row)
{
    const struct query *query = page->query;
    const struct metric *metric = catalog_metric(query->catalog, sparkline_column(page));
    struct subject subject = query_subject(query, row);
    double values[SPARKLINE_WIDTH];

    history_series(
        history_of(screen, &screen->travel.rows, query->view->entity, metric->name, NULL), 0,
        subject.rows, subject.count, values);

    double top = top_of(values, SPARKLINE_WIDTH, metric->unit);
    for (size_t i = 0; i < SPARKLINE_WIDTH; i++)
        add_spark(out, values[i] / top);
}

static void add_graph(struct document *document, const struct metric *metric, const double *values,
                      size_t count)
{
    double top = top_of(values, count, metric->unit);
    struct buffer line = { 0 };

    for (int level = GRAPH_HEIGHT; level--;) {
        buffer_clear(&line);
        for (size_t i = 0; i < count; i++) {
            double share = values[i] / top * GRAPH_HEIGHT - level;

            add_spark(&line, level && share <= 0 ? NAN : share);
        }
        if (level == GRAPH_HEIGHT - 1)
            document_add(document, STYLE_DIM, "%-8s %8s%s", metric->name,
                         brief(top, metric->unit).text,
                         metric->unit == PERCENT      ? "%"
                         : metric->show == PER_SECOND ? "/s"
                                                      : "");
        document->x = LABEL_WIDTH;
        document_add(document, STYLE_ACCENT, "%s", buffer_text(&line));
        document_end_line(document);
    }
    buffer_free(&line);
}

void details_add_graphs(struct details *details, struct screen *screen, struct document *document)
{
    const struct history *history = history_of(
        screen, &screen->travel.details, details->pick.entity, GRAPHED_COLUMNS, &details->pick.key);
    size_t count = CLAMP(document->width - LABEL_WIDTH - 1, 1, GRAPH_DEPTH);
    char *title = format_text("The last %zu samples", count);
    struct words names = { 0 };
    double values[GRAPH_DEPTH];

    document_add_heading(document, title);
    words_split(&names, GRAPHED_COLUMNS, ',');
    for (size_t i = 0; i < names.count; i++) {
        int column = catalog_find(details->catalog, names.items[i], NULL);

        history_series(history, i, NULL, 0, values);
        if (column != NO_COLUMN)
            add_graph(document, catalog_metric(details->catalog, column),
                      values + GRAPH_DEPTH - count, count);
    }
    words_free(&names);
    free(title);
}
