/* Prints the sheets of an analysis. */
#pragma once

#include "export/printer.h"
#include "model/sheet.h"

/*
 * Text has each sheet under its title. In JSON and CSV, notes are left out and with `named` each
 * row starts with its sheet's name as `table`; CSV has one header, with the columns of all the
 * sheets.
 */
void sheets_print(FILE *stream, enum format format, const sheet_list *sheets, bool named);

/*
 * The two halves of that CSV, for a command that streams rows of its own under the same header.
 * `all` gains the columns that it lacks; it borrows them, so free only its array.
 */
void sheets_join_columns(const sheet_list *sheets, struct sheet *all);
void sheet_put_joined(struct printer *printer, const struct sheet *sheet, const struct sheet *all,
                      bool named);
