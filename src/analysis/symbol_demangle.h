/* Turns the linker's names into the programmer's. */
#pragma once

#include <stdbool.h>

#include "base/buffer.h"

/* Zeroed is ready. */
struct demangler {
    bool looked;
    char *(*demangle)(const char *symbol, char *room, size_t *size, int *status);
};

/*
 * Replaces `out` with the name, without parameters or symbol version. C++ names stay mangled on a
 * machine without the C++ library, which is loaded only when one is met.
 */
void demangle(struct demangler *demangler, const char *symbol, struct buffer *out);
