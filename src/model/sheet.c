#include "model/sheet.h"

#include "base/buffer.h"
#include "model/schema.h"

void sheet_add_columns(struct sheet *sheet, const struct metric *columns, size_t count)
{
    for (size_t i = 0; i < count; i++)
        ARRAY_PUSH(&sheet->columns,
                   (struct metric){
                       .name = copy_text(columns[i].name),
                       .title = metric_title(&columns[i]),
                       .unit = metric_holds_text(&columns[i]) ? WORDS : columns[i].unit,
                   });
}

struct sheet *sheets_add(sheet_list *sheets, const char *name, const char *title,
                         const struct metric *columns, size_t count)
{
    struct sheet *sheet = NEW(struct sheet);

    sheet->name = copy_text(name);
    sheet->title = copy_text(title);
    sheet_add_columns(sheet, columns, count);
    ARRAY_PUSH(sheets, sheet);
    return sheet;
}

void sheets_add_note(sheet_list *sheets, const char *format, ...)
{
    struct buffer text = { 0 };
    va_list arguments;

    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    sheets_add(sheets, "note", buffer_text(&text), NULL, 0);
    buffer_free(&text);
}

static void free_sheet(struct sheet *sheet)
{
    ARRAY_EACH(column, &sheet->columns) {
        free((char *)column->name);
        free((char *)column->title);
    }
    ARRAY_EACH(cell, &sheet->cells)
        free((char *)cell->text);
    ARRAY_FREE(&sheet->columns);
    ARRAY_FREE(&sheet->cells);
    free(sheet->name);
    free(sheet->title);
    free(sheet);
}

void sheets_free(sheet_list *sheets)
{
    ARRAY_EACH(sheet, sheets)
        free_sheet(*sheet);
    ARRAY_FREE(sheets);
}

void sheet_put(struct sheet *sheet, struct value value)
{
    value.text = value.text ? copy_text(value.text) : NULL;
    ARRAY_PUSH(&sheet->cells, value);
}

void sheet_put_number(struct sheet *sheet, double number)
{
    sheet_put(sheet, value_number(number));
}

void sheet_put_text(struct sheet *sheet, const char *text)
{
    sheet_put(sheet, value_text(text));
}
