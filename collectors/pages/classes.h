/* The memory of processes by class, from smaps. Reading it waits for each one's memory lock. */
#pragma once

#include "collectors/visit.h"
#include "model/sheet.h"

/* Adds the sheet "classes", with a row for each class of each process and one for its total. */
bool classes_list(const struct target *target, sheet_list *sheets, struct visits *visits,
                  struct error *error);
