/* The descriptors that processes hold. Nothing that they lead to is opened. */
#pragma once

#include "collectors/visit.h"
#include "model/sheet.h"

/* Adds the sheets "processes", those with the most descriptors first, and "descriptors". */
bool descriptors_list(const struct target *target, sheet_list *sheets, struct visits *visits,
                      struct error *error);
