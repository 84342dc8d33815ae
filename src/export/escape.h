/* Text from outside, quoted so that it stays text in each format. The results are valid UTF-8. */
#pragma once

#include "base/buffer.h"
#include "model/value.h"

/* A JSON string, with its quotes. An ill-formed byte becomes the four characters \xNN. */
void escape_json(struct buffer *out, const char *text);
/*
 * An RFC 4180 field. Control characters are spelt \xNN, and an apostrophe goes before a first
 * character that would make a spreadsheet run the rest.
 */
void escape_csv(struct buffer *out, const char *text);
/* For HTML and SVG, between tags or within a quoted attribute. */
void escape_markup(struct buffer *out, const char *text);
/* Within the quotes of a Prometheus label. */
void escape_label(struct buffer *out, const char *text);

/* Any value as JSON, or else as a CSV field. */
void escape_value(struct buffer *out, struct value value, enum unit unit, bool json);
