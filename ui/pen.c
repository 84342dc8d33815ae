#include "ui/pen.h"

#include <math.h>

#include "base/text.h"
#include "model/format.h"

struct pen pen_at(struct area area, int line)
{
    bool inside = line >= 0 && line < area.height;

    return (struct pen){ area.top + line, area.left,
                         area.left + (inside ? MAX(area.width, 0) : 0) };
}

void pen_text(struct pen *pen, unsigned style, const char *text)
{
    struct buffer safe = { 0 };
    int width = text_display(&safe, text, pen_room(pen));

    if (width)
        terminal_put(pen->y, pen->x, style, safe.data);
    pen->x += width;
    buffer_free(&safe);
}

void pen_printf(struct pen *pen, unsigned style, const char *format, ...)
{
    struct buffer text = { 0 };
    va_list arguments;

    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    pen_text(pen, style, buffer_text(&text));
    buffer_free(&text);
}

void pen_pad(struct pen *pen, unsigned style, int x)
{
    x = MIN(x, pen->right);
    /* The screen starts out blank. */
    if (x > pen->x && (style == STYLE_TITLE || (style & STYLE_INVERSE)))
        pen_printf(pen, style, "%*s", x - pen->x, "");
    pen->x = MAX(pen->x, x);
}

void pen_field(struct pen *pen, unsigned style, const char *text, int width, bool right_aligned)
{
    struct pen field = { pen->y, pen->x, MIN(pen->x + width, pen->right) };
    int needed = text_display(NULL, text, width + 4);

    if (needed > pen_room(&field) && pen_room(&field) > 0) {
        /* Half a number would be a wrong number. */
        field.right--;
        pen_text(&field, style, right_aligned ? "" : text);
        pen_pad(&field, style, field.right++);
        pen_text(&field, style, glyph("…", "+"));
    } else {
        pen_pad(&field, style, right_aligned ? field.right - needed : field.x);
        pen_text(&field, style, text);
    }
    pen_pad(&field, style, field.right);
    pen->x = field.x;
}

void pen_figure(struct pen *pen, const char *label, struct value value, enum unit unit,
                const char *suffix, unsigned style)
{
    struct buffer text = { 0 };

    format_value(&text,
                 unit == PERCENT ? (struct value){ value.state, round(value.number), NULL } : value,
                 unit == PERCENT ? IDENTIFIER : unit);
    buffer_add_text(&text, value_known(value) ? suffix : "");
    if (text_width(label) + text_width(text.data) + 2 + (*label != '\0') <= pen_room(pen)) {
        pen_printf(pen, STYLE_DIM, "  %s%s", label, *label ? " " : "");
        pen_text(pen, style, text.data);
    }
    buffer_free(&text);
}

const char *glyph(const char *unicode, const char *ascii)
{
    return text_is_utf8() ? unicode : ascii;
}

void add_spark(struct buffer *out, double share)
{
    static const char *const blocks[] = { "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" };
    static const char *const ascii[] = { "_", ".", ",", ":", "=", "+", "*", "#" };
    const int highest = COUNT_OF(blocks) - 1;
    int level = isnan(share) ? 0 : (int)lround(CLAMP(share, 0, 1) * highest);

    buffer_add_text(out, isnan(share) ? " " : glyph(blocks[level], ascii[level]));
}

void add_bar(struct buffer *out, double share, int width)
{
    int full = isnan(share) ? 0 : (int)lround(CLAMP(share, 0, 1) * width);

    for (int i = 0; i < width; i++)
        buffer_add_text(out, isnan(share) ? " " : i < full ? glyph("█", "#") : glyph("░", "."));
}

unsigned style_by_level(struct value value, double warning, double alert)
{
    if (!value_known(value) || value.number < warning)
        return STYLE_PLAIN;
    return value.number < alert ? STYLE_WARNING : STYLE_ALERT;
}
