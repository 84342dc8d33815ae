#include "export/summary.h"

#include "base/clock.h"
#include "export/escape.h"
#include "model/format.h"
#include "query/evaluate.h"

void summary_add_row(struct buffer *out, const struct frame *frame, enum entity entity,
                     uint32_t row)
{
    struct catalog *catalog = catalog_create(entity);
    const char *separator = "";

    catalog_update(catalog, &frame->schema);
    buffer_add_byte(out, '{');
    for (int column = 0; (size_t)column < catalog_names(catalog).count; column++) {
        const struct metric *metric = catalog_metric(catalog, column);

        if (metric->flags & HIDDEN)
            continue;
        buffer_add_text(out, separator);
        escape_json(out, metric->name);
        buffer_add_byte(out, ':');
        escape_value(out, evaluate_column(&(struct subject){ catalog, frame, &row, 1 }, column),
                     metric->unit, true);
        separator = ",";
    }
    buffer_add_byte(out, '}');
    catalog_free(catalog);
}

void summary_add_stamp(struct buffer *out, const struct stamp *stamp)
{
    buffer_add_text(out, "\"time\":\"");
    clock_format_utc(out, stamp->wall);
    buffer_printf(out, "\",\"seq\":%llu,\"interval\":", (unsigned long long)stamp->sequence);
    format_exact(out, clock_seconds(stamp->interval));
    buffer_add_byte(out, ',');
}
