#include "ui/cell.h"

#include <string.h>

#include "base/text.h"
#include "model/format.h"
#include "query/row_name.h"
#include "ui/pen.h"

enum { DEEPEST_DRAWN = 24 };

unsigned cell_style(const struct metric *metric, struct value value)
{
    static const struct {
        const char *prefix;
        double warning, alert;
    } levels[] = {
        { "cpu_wait", 20, 50 },        { "cpu_throttled", 5, 25 },     { "cpu_steal", 5, 20 },
        { "io_wait", 20, 50 },         { "pressure_", 10, 40 },        { "oom_kills", 1, 1 },
        { "read_latency", 0.02, 0.1 }, { "write_latency", 0.02, 0.1 }, { "net_errors", 1, 10 },
    };

    if (!value_known(value))
        return STYLE_DIM;
    if (value.text && strcmp(metric->name, "state") == 0)
        return *value.text == 'R' ? STYLE_GOOD : *value.text == 'D' ? STYLE_ALERT : STYLE_DIM;
    if (!value.text && value.number == 0)
        return metric->unit == IDENTIFIER ? STYLE_PLAIN : STYLE_DIM;
    for (size_t i = 0; i < COUNT_OF(levels); i++)
        if (text_starts_with(metric->name, levels[i].prefix))
            return style_by_level(value, levels[i].warning, levels[i].alert);
    return STYLE_PLAIN;
}

static void add_branches(struct buffer *out, const struct result_row *row)
{
    for (uint32_t depth = 1; depth <= MIN(row->depth, DEEPEST_DRAWN); depth++) {
        bool continues = row->continuing >> depth & 1;

        if (depth == row->depth)
            buffer_add_text(out, continues ? glyph("├", "|") : glyph("└", "`"));
        else
            buffer_add_text(out, continues ? glyph("│ ", "| ") : "  ");
    }
    if (row->has_children)
        buffer_add_text(out, row->folded ? glyph("▸ ", "+ ") : glyph("▾ ", "- "));
    else
        buffer_add_text(out, row->depth ? glyph("─ ", "- ") : "  ");
}

/* A container's own cgroup goes by the container's name. */
static void add_cgroup(struct buffer *out, const struct query *query, size_t row, const char *path)
{
    uint32_t own = query_subject(query, row).rows[0];
    const char *container = cgroup_container(query->frame, own);
    const char *runtime = evaluate_named(query->catalog, query->frame, own, "runtime").text;

    if (!container)
        buffer_add_text(out, query->rows.items[row].depth ? path_leaf(path) : path);
    else if (runtime)
        buffer_printf(out, "%s (%s)", container, runtime);
    else
        buffer_add_text(out, container);
}

unsigned cell_describe(struct buffer *out, const struct query *query, size_t row, int column,
                       bool tree)
{
    const struct metric *metric = catalog_metric(query->catalog, column);
    struct value value = query_value(query, row, column);

    buffer_clear(out);
    if (tree)
        add_branches(out, &query->rows.items[row]);
    if (value.text && query->view->entity == ENTITY_CGROUP && strcmp(metric->name, "cgroup") == 0)
        add_cgroup(out, query, row, value.text);
    else
        format_value(out, value, metric->unit);
    return cell_style(metric, value);
}
