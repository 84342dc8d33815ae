/*
 * Turns the linker's names into the programmer's. A C++ symbol of 300 bytes can stand for a name of
 * terabytes, and the library that expands it cannot be stopped, so it runs in a child process.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/intern.h"

/* Zeroed is ready. */
struct demangler {
    bool looked;
    char *(*demangle)(const char *symbol, char *room, size_t *size, int *status);
    pid_t child;
    int socket;   /* to the child, while there is one */
    int failures; /* children that were lost over a symbol */
    struct map names;
    struct pool texts;
};

/*
 * The name, without parameters or symbol version; the demangler owns it. C++ names stay mangled on
 * a machine without the C++ library, which is loaded only when one is met.
 */
const char *demangle(struct demangler *demangler, const char *symbol);
void demangler_free(struct demangler *demangler);
