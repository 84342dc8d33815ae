/* Text from outside may hold any bytes. These make it harmless and measure it in screen cells. */
#pragma once

#include <stdbool.h>

#include "base/buffer.h"

/* Whether the locale's character set is UTF-8. Where it is not, hptop prints ASCII. */
bool text_is_utf8(void);

/* Returns the length of the well-formed UTF-8 character at `text` and its code point, or 0. */
size_t text_decode(const char *text, uint32_t *code);
/* Whether a character can steer a terminal, break a line or reorder what follows it. */
bool text_is_control(uint32_t code);

/* Appends `text` with control characters and ill-formed bytes spelt \xNN. The result is UTF-8. */
void text_sanitize(struct buffer *out, const char *text);

/*
 * Appends as much of `text` as fits in `limit` cells, safe for this terminal, and returns the cells
 * used. `out` may be NULL to measure only.
 */
int text_display(struct buffer *out, const char *text, int limit);
int text_width(const char *text);
/* How many bytes of text from text_display() go on a line of `room` cells, by whole words if any.
 */
size_t text_line_length(const char *text, int room);

bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);
/* Whether `path` is `top` or lies below it. */
bool path_within(const char *path, const char *top);
/* The same for any of several paths, one on each line. */
bool path_list_within(const char *paths, const char *top);
/* The last component of a path; "/" for the root. */
const char *path_leaf(const char *path);
