#include "export/html.h"

#include <string.h>

#include "export/charts.h"
#include "export/escape.h"
#include "model/format.h"

static const char head[] =
    "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
    "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src "
    "'unsafe-inline'\">\n"
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
    "<style>\n"
    "body { font: 14px/1.4 sans-serif; color: #111; background: #fff; max-width: 1000px; margin: "
    "2em auto; padding: 0 1em }\n"
    "h1 { font-size: 1.5em } h2 { font-size: 1.1em; margin: 1.6em 0 .4em }\n"
    "div { overflow-x: auto } table { border-collapse: collapse; font-variant-numeric: "
    "tabular-nums }\n"
    "th, td { padding: .2em .7em; text-align: right; white-space: nowrap; vertical-align: top }\n"
    "th { font-size: .8em; color: #555; border-bottom: 1px solid #888 } tr:nth-child(odd) td { "
    "background: #f4f4f4 }\n"
    ".text { text-align: left } td.text:last-child { white-space: normal; overflow-wrap: anywhere "
    "}\n"
    "#findings { color: #c00 } svg { margin-top: 1.5em }\n"
    "</style>\n";

static void add_cell(struct buffer *out, const char *tag, const struct metric *column,
                     struct value value)
{
    struct buffer text = { 0 };

    format_value(&text, value, column->unit);
    buffer_printf(out, "<%s%s>", tag, column->unit == WORDS ? " class=\"text\"" : "");
    escape_markup(out, buffer_text(&text));
    buffer_printf(out, "</%s>", tag);
    buffer_free(&text);
}

static void add_sheet(struct buffer *out, const struct sheet *sheet)
{
    if (!sheet->columns.count) {
        buffer_add_text(out, "<p>");
        escape_markup(out, sheet->title);
        buffer_add_text(out, "</p>\n");
    }
    if (!sheet_rows(sheet))
        return;
    buffer_printf(out, "<h2 id=\"%s\">", sheet->name);
    escape_markup(out, sheet->title);
    buffer_add_text(out, "</h2>\n<div><table>\n<tr>");
    ARRAY_EACH(column, &sheet->columns)
        add_cell(out, "th", column, value_text(column->title));
    for (size_t row = 0; row < sheet_rows(sheet); row++) {
        buffer_add_text(out, "</tr>\n<tr>");
        for (size_t column = 0; column < sheet->columns.count; column++)
            add_cell(out, "td", &sheet->columns.items[column], sheet_cell(sheet, row, column));
    }
    buffer_add_text(out, "</tr>\n</table></div>\n");
}

void html_write(struct buffer *out, const struct digest *digest, const sheet_list *sheets)
{
    struct buffer title = { 0 };

    buffer_add_text(&title, "hptop report: ");
    escape_markup(&title, digest->hostname ? digest->hostname : "an unknown machine");
    buffer_printf(out, "%s<title>%s</title>\n<h1>%s</h1>\n", head, title.data, title.data);
    ARRAY_EACH(sheet, sheets) {
        if (strcmp((*sheet)->name, "host") == 0)
            charts_write(out, digest);
        add_sheet(out, *sheet);
    }
    buffer_add_text(out, "</html>\n");
    buffer_free(&title);
}
