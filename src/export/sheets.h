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
