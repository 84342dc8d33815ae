/* A query's rows, interval by interval, as `dump` prints them. */
#pragma once

#include "export/printer.h"
#include "query/query.h"

struct row_export;

/* The query's columns are fixed from here on. */
struct row_export *row_export_create(FILE *stream, enum format format, const struct query *query);
/* Prints the result of the query's last run. */
void row_export_print(struct row_export *export, const struct query *query);
void row_export_free(struct row_export *export);
