/* The counts as a report for people. The caller's list owns the sheets. */
#pragma once

#include "analysis/mica/counts.h"
#include "model/sheet.h"

/* A table for each analysis, under a title that says what it shows. */
void explain_counts(sheet_list *sheets, const struct mica_counts *counts, bool sampled);

/* The headline figures as a part of one row, to compare processes or intervals. */
void explain_add_columns(struct sheet *sheet);
void explain_put(struct sheet *sheet, const struct mica_counts *counts);
