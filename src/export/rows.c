#include "export/rows.h"

#include "base/clock.h"

struct row_export {
    FILE *stream;
    enum format format;
    struct printer *printer;
    struct buffer time, indented;
    bool started;
};

struct row_export *row_export_create(FILE *stream, enum format format, const struct query *query)
{
    static const struct metric leading[] = {
        { .name = "time", .unit = WORDS },
        { .name = "seq", .unit = IDENTIFIER },
        { .name = "interval", .unit = SECONDS },
    };
    struct row_export *export = NEW(struct row_export);

    *export = (struct row_export){ .stream = stream,
                                   .format = format,
                                   .printer = printer_create(stream, format) };
    if (format != FORMAT_TEXT)
        printer_add_columns(export->printer, leading, COUNT_OF(leading));
    ARRAY_EACH(column, &query->columns)
        printer_add_columns(export->printer, catalog_metric(query->catalog, *column), 1);
    return export;
}

static void print_row(struct row_export *export, const struct query *query, size_t row,
                      int indented)
{
    const struct stamp *stamp = &query->frame->stamp;

    if (export->format != FORMAT_TEXT) {
        printer_put_text(export->printer, export->time.data);
        printer_put_number(export->printer, (double)stamp->sequence);
        printer_put_number(export->printer, clock_seconds(stamp->interval));
    }
    ARRAY_EACH(column, &query->columns) {
        struct value value = query_value(query, row, *column);

        if (*column == indented && value.text) {
            buffer_clear(&export->indented);
            buffer_repeat(&export->indented, ' ',
                          2 * (size_t)MIN(query->rows.items[row].depth, 32));
            buffer_add_text(&export->indented, value.text);
            value.text = export->indented.data;
        }
        printer_put(export->printer, value);
    }
}

void row_export_print(struct row_export *export, const struct query *query)
{
    const struct stamp *stamp = &query->frame->stamp;
    int indented = export->format == FORMAT_TEXT ? query_tree_column(query) : NO_COLUMN;

    /* Most intervals have no finding, and would bury those that do. */
    if (export->format == FORMAT_TEXT && query->view == &views[VIEW_FINDINGS] && !query->rows.count)
        return;
    buffer_clear(&export->time);
    clock_format_utc(&export->time, stamp->wall);
    if (export->format == FORMAT_TEXT)
        fprintf(export->stream, "%s%s  seq %llu  interval %.3fs%s\n", export->started ? "\n" : "",
                export->time.data, (unsigned long long)stamp->sequence,
                clock_seconds(stamp->interval), stamp->flags & STAMP_GAP ? "  after a gap" : "");
    export->started = true;
    for (size_t row = 0; row < query->rows.count; row++)
        print_row(export, query, row, indented);
    printer_flush(export->printer);
}

void row_export_free(struct row_export *export)
{
    if (!export)
        return;
    printer_free(export->printer);
    buffer_free(&export->time);
    buffer_free(&export->indented);
    free(export);
}
