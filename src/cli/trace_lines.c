#include "cli/trace_lines.h"

#include <limits.h>
#include <math.h>

#include "base/clock.h"
#include "base/text.h"
#include "model/format.h"

static const struct metric table_column = { .name = "table", .unit = WORDS };

static const struct metric line_columns[] = {
    { .name = "time", .unit = SECONDS },   { .name = "duration", .unit = SECONDS },
    { .name = "pid", .unit = IDENTIFIER }, { .name = "tid", .unit = IDENTIFIER },
    { .name = "comm", .unit = WORDS },     { .name = "syscall", .unit = WORDS },
    { .name = "event", .unit = WORDS },    { .name = "function", .unit = WORDS },
    { .name = "depth", .unit = NUMBER },   { .name = "arguments", .unit = WORDS },
    { .name = "result", .unit = NUMBER },  { .name = "error", .unit = WORDS },
};

void trace_output_begin_lines(struct trace_output *output, const sheet_list *later)
{
    if (output->format == FORMAT_TEXT)
        return;
    for (size_t i = 0; i < COUNT_OF(line_columns); i++)
        ARRAY_PUSH(&output->all.columns, line_columns[i]);
    if (output->format == FORMAT_CSV)
        sheets_join_columns(later, &output->all);
    output->printer = printer_create(output->stream, output->format);
    printer_add_columns(output->printer, &table_column, 1);
    printer_add_columns(output->printer, output->all.columns.items, output->all.columns.count);
}

static void put_row(struct trace_output *output, const struct trace_line *line)
{
    struct value none = value_unknown(NOT_APPLICABLE);
    const struct value values[COUNT_OF(line_columns)] = {
        value_number(clock_seconds(line->time - output->start)),
        line->duration,
        line->pid ? value_number(line->pid) : none,
        line->tid ? value_number(line->tid) : none,
        value_text(line->comm),
        value_text(line->kind == LINE_SYSCALL ? line->name : NULL),
        value_text(line->kind == LINE_TRACEPOINT ? line->name : NULL),
        value_text(line->kind == LINE_PROBE || line->kind == LINE_GRAPH ? line->name : NULL),
        line->kind == LINE_GRAPH ? value_number(line->depth) : none,
        value_text(line->arguments),
        line->outcome ? value_number((double)line->result) : none,
        value_text(line->error),
    };

    printer_put_text(output->printer, "lines");
    for (size_t i = 0; i < output->all.columns.count; i++)
        printer_put(output->printer, i < COUNT_OF(values) ? values[i] : none);
}

/* With three decimals, right-aligned. printf would take half of the time that a line takes. */
static void add_milliseconds(struct buffer *out, int64_t time, size_t width)
{
    char digits[24], *first = digits + sizeof digits;
    int64_t rest = (MAX(time, 0) + MICROSECOND / 2) / MICROSECOND;

    for (int place = 0; place < 4 || rest; place++, rest /= 10) {
        if (place == 3)
            *--first = '.';
        *--first = (char)('0' + rest % 10);
    }

    size_t length = digits + sizeof digits - first;
    buffer_repeat(out, ' ', width - MIN(width, length));
    buffer_add(out, first, length);
}

static void print_text(struct trace_output *output, const struct trace_line *line)
{
    struct buffer *out = &output->line;

    buffer_clear(out);
    add_milliseconds(out, line->time - output->start, 10);
    buffer_add_text(out, " (");
    if (value_known(line->duration))
        add_milliseconds(out, llround(line->duration.number * SECOND), 8);
    buffer_add_text(out, value_known(line->duration)              ? " ms) "
                         : line->duration.state == NOT_APPLICABLE ? "           ) "
                                                                  : "       ?   ) ");
    text_display(out, line->comm ? line->comm : "?", INT_MAX);
    buffer_add_byte(out, '/');
    format_exact(out, line->tid);
    buffer_repeat(out, ' ', 1 + 2 * (size_t)line->depth);
    text_display(out, line->name, INT_MAX);
    buffer_add_byte(out, '(');
    text_display(out, line->arguments ? line->arguments : "", INT_MAX);
    buffer_add_byte(out, ')');
    if (line->outcome || line->kind == LINE_SYSCALL) {
        buffer_add_text(out, " = ");
        buffer_add_text(out, line->outcome ? line->outcome : "?");
    }
    buffer_add_byte(out, '\n');
    fwrite(out->data, 1, out->length, output->stream);
}

void trace_output_line(void *context, const struct trace_line *line)
{
    struct trace_output *output = context;

    output->has_lines = true;
    if (output->printer)
        put_row(output, line);
    else
        print_text(output, line);
}

void trace_output_sheets(struct trace_output *output, const sheet_list *sheets)
{
    if (output->printer && output->format == FORMAT_CSV) {
        ARRAY_EACH(sheet, sheets)
            sheet_put_joined(output->printer, *sheet, &output->all, true);
        return;
    }
    if (output->format == FORMAT_TEXT && output->has_lines && sheets->count)
        fputc('\n', output->stream);
    sheets_print(output->stream, output->format, sheets, true);
}

void trace_output_free(struct trace_output *output)
{
    printer_free(output->printer);
    ARRAY_FREE(&output->all.columns);
    buffer_free(&output->line);
}
