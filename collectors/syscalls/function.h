/* The functions that users name to --probe and --graph. */
#pragma once

#include <stdint.h>

#include "base/error.h"

/* Whether this could be a kernel function's name, and so is safe to write to tracefs. */
bool function_is_plain(const char *name);
/* Where the function of this symbol starts in an open ELF file. */
bool function_offset(int file, const char *name, uint64_t *offset, struct error *error);
