/*
 * What a machine is made of, as tables. Each is held as text, so that it fits in one hidden metric
 * of the host and travels with recordings: a line for each row, and a tab after each field. An
 * empty field is unknown and "-" does not apply. Columns may only ever be added at the end.
 */
#pragma once

#include "collectors/cgroup/layout.h"
#include "model/frame.h"
#include "model/sheet.h"

/* These add a sheet for each table. The second adds none if the frame has no inventory. */
void inventory_of_machine(struct host *host, const struct cgroup_layout *layout,
                          sheet_list *sheets);
void inventory_of_frame(const struct frame *frame, sheet_list *sheets);
