/* The counts under the column names that MICA's tools use, in their order. */
#pragma once

#include "analysis/mica/counts.h"
#include "model/sheet.h"

/* Adds the columns that figures_put() fills. */
void figures_add_columns(struct sheet *sheet);
/* With `normalize`, a count that is part of a total is divided by it. Totals stay counts. */
void figures_put(struct sheet *sheet, const struct mica_counts *counts, bool normalize);
