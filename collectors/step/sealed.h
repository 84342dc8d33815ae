/*
 * A container's program can name /proc/self/exe as its interpreter. That would put this machine's
 * hptop within reach of the container's root, who could then overwrite it.
 */
#pragma once

#include "base/error.h"

/* Starts this program again from a copy that cannot be written. True if it already runs from one.
 */
bool run_from_sealed_copy(struct error *error);
