/*
 * The names and signatures of system calls, and which of them are selected. A call is known by its
 * slot: its number, moved up by CALLS_PER_ABI if a 32-bit task made it on a 64-bit kernel.
 */
#pragma once

#include <stdint.h>

#include "base/error.h"

/* The last slot of each half stands for every number that is out of range. */
enum { CALLS_PER_ABI = 1024, CALL_SLOTS = 2 * CALLS_PER_ABI, CALL_ARGUMENTS = 6 };

struct syscall {
    char name[32];
    /* Words of "name:type", as syscall_decode.c reads them. NULL if the arguments are not known. */
    const char *signature;
    bool selected;
    bool execs;
};

struct syscall_table {
    struct syscall calls[CALL_SLOTS];
};

static inline unsigned syscall_slot(int64_t number, bool narrow)
{
    return (unsigned)MIN((uint64_t)number, CALLS_PER_ABI - 1) + (narrow ? CALLS_PER_ABI : 0);
}

/* Every call is selected. The caller frees the table with free(). */
struct syscall_table *syscall_table_create(void);
/* Selects, or excludes, the calls that match a name or glob. That none does is a usage error. */
bool syscall_table_mark(struct syscall_table *table, const char *pattern, bool selected,
                        struct error *error);

/* What goes into struct syscall for a call of this name. */
const char *syscall_signature(const char *name, bool narrow);
