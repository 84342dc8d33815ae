#include "export/sheets.h"

#include <limits.h>
#include <string.h>

#include "base/text.h"

static const struct metric table_name = { .name = "table", .unit = WORDS };

static void print_title(FILE *stream, const struct sheet *sheet, bool first)
{
    struct buffer title = { 0 };

    text_display(&title, sheet->title, INT_MAX);
    fprintf(stream, "%s%s%s", first ? "" : "\n", buffer_text(&title), title.length ? "\n" : "");
    buffer_free(&title);
}

static void print_one(FILE *stream, enum format format, const struct sheet *sheet, bool named)
{
    struct printer *printer = printer_create(stream, format);

    printer_add_columns(printer, &table_name, named);
    printer_add_columns(printer, sheet->columns.items, sheet->columns.count);
    for (size_t row = 0; row < sheet_rows(sheet); row++) {
        if (named)
            printer_put_text(printer, sheet->name);
        for (size_t column = 0; column < sheet->columns.count; column++)
            printer_put(printer, sheet_cell(sheet, row, column));
    }
    printer_free(printer);
}

/* The number of columns if there is none of that name. */
static size_t find_column(const struct sheet *sheet, const char *name)
{
    size_t column = 0;

    while (column < sheet->columns.count && strcmp(sheet->columns.items[column].name, name) != 0)
        column++;
    return column;
}

void sheet_put_joined(struct printer *printer, const struct sheet *sheet, const struct sheet *all,
                      bool named)
{
    for (size_t row = 0; row < sheet_rows(sheet); row++) {
        if (named)
            printer_put_text(printer, sheet->name);
        ARRAY_EACH(wanted, &all->columns) {
            size_t column = find_column(sheet, wanted->name);

            printer_put(printer, column < sheet->columns.count ? sheet_cell(sheet, row, column)
                                                               : value_unknown(NOT_APPLICABLE));
        }
    }
}

void sheets_join_columns(const sheet_list *sheets, struct sheet *all)
{
    ARRAY_EACH(sheet, sheets)
        ARRAY_EACH(column, &(*sheet)->columns)
            if (find_column(all, column->name) == all->columns.count)
                ARRAY_PUSH(&all->columns, *column);
}

static void print_joined(FILE *stream, const sheet_list *sheets, bool named)
{
    struct printer *printer = printer_create(stream, FORMAT_CSV);
    struct sheet all = { 0 };

    sheets_join_columns(sheets, &all);
    printer_add_columns(printer, &table_name, named);
    printer_add_columns(printer, all.columns.items, all.columns.count);
    ARRAY_EACH(sheet, sheets)
        sheet_put_joined(printer, *sheet, &all, named);
    printer_free(printer);
    ARRAY_FREE(&all.columns);
}

void sheets_print(FILE *stream, enum format format, const sheet_list *sheets, bool named)
{
    bool first = true;

    if (format == FORMAT_CSV) {
        print_joined(stream, sheets, named);
        return;
    }
    ARRAY_EACH(sheet, sheets) {
        if ((*sheet)->columns.count && !sheet_rows(*sheet))
            continue;
        if (format == FORMAT_TEXT)
            print_title(stream, *sheet, first);
        print_one(stream, format, *sheet, named && format == FORMAT_JSON);
        first = false;
    }
}
