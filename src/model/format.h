/* Values as text: short for people, whole for programs. Neither depends on the locale. */
#pragma once

#include "base/buffer.h"
#include "model/value.h"

/*
 * Appends 41.2G, 3.4ms or 61.0. "-" is a value that does not apply and "?" any other unknown one.
 * Text is appended as it is, so the caller still has to make it safe.
 */
void format_value(struct buffer *out, struct value value, enum unit unit);
/* The most cells that format_value() needs for usual numbers of this unit. */
int format_width(enum unit unit);

/* Appends a finite number as JSON and CSV have it. */
void format_exact(struct buffer *out, double number);

/* A short text for use within one expression: printf("%s", brief(bytes, BYTES).text). */
struct brief {
    char text[32];
};

struct brief brief(double number, enum unit unit);
