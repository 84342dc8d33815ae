#include "export/printer.h"

#include <limits.h>
#include <math.h>
#include <string.h>

#include "base/text.h"
#include "export/escape.h"
#include "model/format.h"
#include "model/schema.h"

/* One long name in a middle column should not push the rest of every row out of sight. */
enum { WIDEST_PADDING = 64 };

const char *const format_names[] = { "text", "json", "csv", NULL };

struct column {
    char *heading; /* ready to print: the title, the CSV field, or the JSON key and colon */
    enum unit unit;
    int width;
};

struct printer {
    FILE *stream;
    enum format format;
    ARRAY(struct column) columns;
    size_t next; /* column */
    bool has_header;
    struct buffer line, cell;
    struct buffer held; /* text cells, each ended by a NUL */
};

struct printer *printer_create(FILE *stream, enum format format)
{
    struct printer *printer = NEW(struct printer);

    printer->stream = stream;
    printer->format = format;
    return printer;
}

void printer_free(struct printer *printer)
{
    if (!printer)
        return;
    printer_flush(printer);
    ARRAY_EACH(column, &printer->columns)
        free(column->heading);
    ARRAY_FREE(&printer->columns);
    buffer_free(&printer->line);
    buffer_free(&printer->cell);
    buffer_free(&printer->held);
    free(printer);
}

static struct column make_column(enum format format, const struct metric *metric)
{
    struct column column = { .unit = metric_holds_text(metric) ? WORDS : metric->unit };
    struct buffer heading = { 0 };

    if (format == FORMAT_JSON) {
        escape_json(&heading, metric->name);
        buffer_add_byte(&heading, ':');
    } else if (format == FORMAT_CSV) {
        escape_csv(&heading, metric->name);
    } else {
        char *title = metric_title(metric);

        column.width = text_display(&heading, title, INT_MAX);
        free(title);
    }
    column.heading = buffer_take(&heading);
    return column;
}

void printer_add_columns(struct printer *printer, const struct metric *columns, size_t count)
{
    for (size_t i = 0; i < count; i++)
        ARRAY_PUSH(&printer->columns, make_column(printer->format, &columns[i]));
}

static void end_line(struct printer *printer, const char *ending)
{
    buffer_add_text(&printer->line, ending);
    fwrite(printer->line.data, 1, printer->line.length, printer->stream);
    buffer_clear(&printer->line);
}

static void print_csv_header(struct printer *printer)
{
    if (printer->format != FORMAT_CSV || printer->has_header || !printer->columns.count)
        return;
    ARRAY_EACH(column, &printer->columns)
        fprintf(printer->stream, "%s%s", column == printer->columns.items ? "" : ",",
                column->heading);
    fputs("\r\n", printer->stream);
    printer->has_header = true;
}

static void put_for_programs(struct printer *printer, const struct column *column,
                             struct value value)
{
    bool json = printer->format == FORMAT_JSON;
    struct buffer *line = &printer->line;

    if (printer->next || json)
        buffer_add_byte(line, printer->next ? ',' : '{');
    if (json)
        buffer_add_text(line, column->heading);
    escape_value(line, value, column->unit, json);
    if (printer->next + 1 == printer->columns.count) {
        print_csv_header(printer);
        end_line(printer, json ? "}\n" : "\r\n");
    }
}

static void put_for_people(struct printer *printer, struct column *column, struct value value)
{
    buffer_clear(&printer->cell);
    format_value(&printer->cell, value, column->unit);

    int width = text_display(&printer->held, buffer_text(&printer->cell), INT_MAX);
    column->width = MAX(column->width, MIN(width, WIDEST_PADDING));
    buffer_add_byte(&printer->held, '\0');
}

void printer_put(struct printer *printer, struct value value)
{
    struct column *column = &printer->columns.items[printer->next];

    if (value_known(value) && !isfinite(value.number))
        value = value_unknown(UNREAD);
    if (printer->format == FORMAT_TEXT)
        put_for_people(printer, column, value);
    else
        put_for_programs(printer, column, value);
    printer->next = (printer->next + 1) % printer->columns.count;
}

void printer_put_number(struct printer *printer, double number)
{
    printer_put(printer, value_number(number));
}

void printer_put_text(struct printer *printer, const char *text)
{
    printer_put(printer, value_text(text));
}

static void print_aligned(struct printer *printer, const struct column *column, const char *text)
{
    bool last = column == &printer->columns.items[printer->columns.count - 1];
    size_t padding = MAX(column->width - text_width(text), 0);

    if (column->unit != WORDS)
        buffer_repeat(&printer->line, ' ', padding);
    buffer_add_text(&printer->line, text);
    if (last)
        end_line(printer, "\n");
    else
        buffer_repeat(&printer->line, ' ', (column->unit == WORDS ? padding : 0) + 2);
}

void printer_flush(struct printer *printer)
{
    const char *cell = printer->held.data;

    print_csv_header(printer);
    if (printer->held.length)
        ARRAY_EACH(column, &printer->columns)
            print_aligned(printer, column, column->heading);
    for (size_t i = 0; cell && cell < printer->held.data + printer->held.length; i++) {
        print_aligned(printer, &printer->columns.items[i % printer->columns.count], cell);
        cell += strlen(cell) + 1;
    }
    buffer_clear(&printer->held);
    fflush(printer->stream);
}
