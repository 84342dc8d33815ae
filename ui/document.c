#include "ui/document.h"

#include <limits.h>
#include <string.h>

#include "base/text.h"
#include "model/format.h"

enum { MARGIN = 1, WIDEST_CELL = 60, MOST_SHEET_ROWS = 500, SIDEWAYS_STEP = 20 };

void document_add(struct document *document, unsigned style, const char *format, ...)
{
    struct buffer text = { 0 };
    va_list arguments;

    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);

    int width = text_width(buffer_text(&text));
    ARRAY_PUSH(&document->spans,
               (struct span){ document->line, document->x, style, buffer_take(&text) });
    document->x += width;
}

void document_end_line(struct document *document)
{
    document->line++;
    document->x = 0;
}

void document_add_wrapped(struct document *document, unsigned style, const char *text)
{
    int indent = document->x, room = MAX(document->width - indent, 16);
    struct buffer safe = { 0 };

    text_display(&safe, text, INT_MAX);
    text = buffer_text(&safe);
    do {
        size_t length = text_line_length(text, room);

        document->x = indent;
        document_add(document, style, "%.*s", (int)length, text);
        document_end_line(document);
        text += length + (text[length] == ' ');
    } while (*text);
    buffer_free(&safe);
}

void document_add_heading(struct document *document, const char *text)
{
    if (document->line)
        document_end_line(document);
    document_add_wrapped(document, STYLE_BOLD, text);
}

static void add_cell(struct document *document, unsigned style, const char *text, int width,
                     bool words)
{
    struct buffer cut = { 0 };
    int used = text_display(&cut, text, width);

    document_add(document, style, "%*s%s%*s", words ? 0 : width - used, "", buffer_text(&cut),
                 (words ? width - used : 0) + 2, "");
    buffer_free(&cut);
}

/* Column by column, since each has to be measured before it is placed. */
static void add_column(struct document *document, const struct sheet *sheet, size_t column,
                       size_t rows)
{
    const struct metric *metric = &sheet->columns.items[column];
    int width = text_width(metric->title), x = document->x, line = document->line;
    int limit = column + 1 == sheet->columns.count ? INT_MAX : WIDEST_CELL;
    struct buffer *texts = allocate(rows, sizeof *texts);

    for (size_t row = 0; row < rows; row++) {
        format_value(&texts[row], sheet_cell(sheet, row, column), metric->unit);

        int needed = text_display(NULL, buffer_text(&texts[row]), limit);
        width = MAX(width, needed);
    }
    add_cell(document, STYLE_TITLE, metric->title, width, metric->unit == WORDS);
    for (size_t row = 0; row < rows; row++) {
        document->line++;
        document->x = x;
        add_cell(document, STYLE_PLAIN, buffer_text(&texts[row]), width, metric->unit == WORDS);
        buffer_free(&texts[row]);
    }
    document->line = line;
    free(texts);
}

void document_add_sheets(struct document *document, const sheet_list *sheets)
{
    ARRAY_EACH(entry, sheets) {
        const struct sheet *sheet = *entry;
        size_t rows = MIN(sheet_rows(sheet), MOST_SHEET_ROWS);

        if (!sheet->columns.count) {
            document->line += document->line > 0;
            document_add_wrapped(document, STYLE_PLAIN, sheet->title);
        }
        if (!rows)
            continue;
        if (*sheet->title)
            document_add_heading(document, sheet->title);
        for (size_t column = 0; column < sheet->columns.count; column++)
            add_column(document, sheet, column, rows);
        document->line += (int)rows;
        document_end_line(document);
        if (rows < sheet_rows(sheet)) {
            document_add(document, STYLE_DIM, "and %zu more", sheet_rows(sheet) - rows);
            document_end_line(document);
        }
    }
}

void document_free(struct document *document)
{
    ARRAY_EACH(span, &document->spans)
        free(span->text);
    ARRAY_FREE(&document->spans);
}

static void draw_span(const struct span *span, int sideways, struct pen pen)
{
    struct buffer safe = { 0 }, hidden = { 0 };
    int x = span->x - sideways;

    text_display(&safe, span->text, INT_MAX);
    x += text_display(&hidden, buffer_text(&safe), MAX(-x, 0));
    if (x >= 0) {
        const char *rest = buffer_text(&safe) + MIN(hidden.length, safe.length);
        bool number = strchr("0123456789", rest[strspn(rest, " ")]);

        pen_pad(&pen, STYLE_PLAIN, pen.x + MARGIN + x);
        pen_field(&pen, span->style, hidden.length && number ? "" : rest, text_width(rest), false);
    }
    buffer_free(&safe);
    buffer_free(&hidden);
}

static void draw_pager(struct panel *panel, struct screen *screen, struct area area)
{
    struct pager *pager = (struct pager *)panel;
    struct document document = { .width = area.width - 2 * MARGIN };

    pager->compose(pager, screen, &document);
    pager->lines = document.line;
    pager->height = area.height;
    pager->top = CLAMP(pager->top, 0, pager->lines - pager->height);
    pager->widest = 0;
    ARRAY_EACH(span, &document.spans) {
        if (span->line < pager->top || span->line >= pager->top + area.height)
            continue;
        pager->widest = MAX(pager->widest, span->x + text_width(span->text) - document.width);
        draw_span(span, pager->sideways, pen_at(area, span->line - (int)pager->top));
    }
    document_free(&document);
}

static bool scroll_pager(struct panel *panel, struct screen *screen UNUSED, struct input input)
{
    struct pager *pager = (struct pager *)panel;

    if (input.key == INPUT_LEFT)
        pager->sideways = MAX(pager->sideways - SIDEWAYS_STEP, 0);
    else if (input.key == INPUT_RIGHT)
        pager->sideways += pager->sideways < pager->widest ? SIDEWAYS_STEP : 0;
    else
        return input_moves(input, pager->lines - pager->height + 1, pager->height, &pager->top);
    return true;
}

void pager_init(struct pager *pager, const char *title,
                void (*compose)(struct pager *, struct screen *, struct document *))
{
    pager->compose = compose;
    pager->panel.draw = draw_pager;
    pager->panel.input = scroll_pager;
    pager->panel.title = title;
    pager->panel.hints = "Arrows\tscroll\n?\thelp\nEsc\tback";
}
