/*
 * A sheet is a finished table of typed values: what an analysis hands to the printer or the screen.
 * It owns all that is in it, so it can pass between threads.
 */
#pragma once

#include "base/memory.h"
#include "model/metric.h"

struct sheet {
    char *name;  /* for programs, such as "preemptors" */
    char *title; /* for people; a sheet without columns is just this line */
    ARRAY(struct metric) columns;
    ARRAY(struct value) cells; /* row by row */
};

/* Zeroed is empty. */
typedef ARRAY(struct sheet *) sheet_list;

/* Adds a sheet to the list, which owns it. Of a column, only name, title and unit matter. */
struct sheet *sheets_add(sheet_list *sheets, const char *name, const char *title,
                         const struct metric *columns, size_t count);
/* Adds a line of text, such as a count of lost events. */
void sheets_add_note(sheet_list *sheets, const char *format, ...) PRINTF(2, 3);
void sheets_free(sheet_list *sheets);

void sheet_add_columns(struct sheet *sheet, const struct metric *columns, size_t count);
/* A row ends with its last column. Texts are copied, and NULL is one that does not apply. */
void sheet_put(struct sheet *sheet, struct value value);
void sheet_put_number(struct sheet *sheet, double number);
void sheet_put_text(struct sheet *sheet, const char *text);

static inline size_t sheet_rows(const struct sheet *sheet)
{
    return sheet->columns.count ? sheet->cells.count / sheet->columns.count : 0;
}

static inline struct value sheet_cell(const struct sheet *sheet, size_t row, size_t column)
{
    return sheet->cells.items[row * sheet->columns.count + column];
}
