/*
 * The table printer of every command: typed values in, text, JSON lines or CSV out. Declare the
 * columns, then give values row by row; a row ends with its last column.
 */
#pragma once

#include <stdio.h>

#include "model/metric.h"

enum format { FORMAT_TEXT, FORMAT_JSON, FORMAT_CSV };

/* In the order of the enum, ending with NULL. */
extern const char *const format_names[];

struct printer;

/* The stream stays the caller's, who also checks it for errors. */
struct printer *printer_create(FILE *stream, enum format format);
/* Flushes first. */
void printer_free(struct printer *printer);

/* Only the name, title and unit matter, and they are copied. */
void printer_add_columns(struct printer *printer, const struct metric *columns, size_t count);
void printer_put(struct printer *printer, struct value value);
void printer_put_number(struct printer *printer, double number);
/* NULL stands for a text that does not apply. */
void printer_put_text(struct printer *printer, const char *text);

/*
 * Text is held back until this, so that its columns can be aligned; each flush prints the titles
 * and the rows given since the last. CSV has its one header even if there are no rows.
 */
void printer_flush(struct printer *printer);
