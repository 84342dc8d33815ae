/* Draws along one line, left to right. Any text is made safe, and cut off at the right edge. */
#pragma once

#include "base/buffer.h"
#include "model/value.h"
#include "ui/terminal.h"

struct pen {
    int y, x, right;
};

/* At the start of an area's line. Beyond the area's last line it draws nothing. */
struct pen pen_at(struct area area, int line);

static inline int pen_room(const struct pen *pen)
{
    return pen->right - pen->x;
}

void pen_text(struct pen *pen, unsigned style, const char *text);
void pen_printf(struct pen *pen, unsigned style, const char *format, ...) PRINTF(3, 4);
/* Draws spaces up to column `x`. */
void pen_pad(struct pen *pen, unsigned style, int x);
/* Fills exactly `width` cells; on the right if `right_aligned`. */
void pen_field(struct pen *pen, unsigned style, const char *text, int width, bool right_aligned);
/* "  label 12.3M/s", or nothing if it would not all fit. */
void pen_figure(struct pen *pen, const char *label, struct value value, enum unit unit,
                const char *suffix, unsigned style);

/* The first where the locale is UTF-8, or else the second. */
const char *glyph(const char *unicode, const char *ascii);
/* Append one cell of a graph, for a share from 0 to 1 or NaN, and a bar of `width` cells. */
void add_spark(struct buffer *out, double share);
void add_bar(struct buffer *out, double share, int width);

/* Plain below `warning`, and more urgent from there and from `alert`. */
unsigned style_by_level(struct value value, double warning, double alert);
