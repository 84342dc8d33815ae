#include "analysis/syscall_table.h"

#include <asm/unistd.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

#include "base/words.h"

/* The build takes these from the kernel's headers. */
static const struct {
    bool narrow;
    unsigned number;
    const char *name;
} known[] = {
#include "src/analysis/syscall_names.inc"
};

struct syscall_table *syscall_table_create(void)
{
    struct syscall_table *table = NEW(struct syscall_table);

    for (unsigned slot = 0; slot < CALL_SLOTS; slot++) {
        struct syscall *call = &table->calls[slot];

        call->selected = true;
        if (slot % CALLS_PER_ABI == CALLS_PER_ABI - 1)
            snprintf(call->name, sizeof call->name, "syscall_invalid");
        else
            snprintf(call->name, sizeof call->name, "syscall%s_%u",
                     slot < CALLS_PER_ABI ? "" : "32", slot % CALLS_PER_ABI);
    }
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        struct syscall *call = &table->calls[syscall_slot(known[i].number, known[i].narrow)];

        if (known[i].number >= CALLS_PER_ABI - 1)
            continue;
        snprintf(call->name, sizeof call->name, "%s", known[i].name);
        call->signature = syscall_signature(call->name, known[i].narrow);
        call->execs = strcmp(call->name, "execve") == 0 || strcmp(call->name, "execveat") == 0;
    }
    return table;
}

bool syscall_table_mark(struct syscall_table *table, const char *pattern, bool selected,
                        struct error *error)
{
    struct nearest nearest = { .typed = pattern };
    bool matched = false;

    for (unsigned slot = 0; slot < CALL_SLOTS; slot++) {
        if (fnmatch(pattern, table->calls[slot].name, FNM_CASEFOLD) == 0) {
            table->calls[slot].selected = selected;
            matched = true;
        }
    }
    for (size_t i = 0; !matched && i < COUNT_OF(known); i++)
        nearest_offer(&nearest, known[i].name);
    return matched || fail_unknown(error, "system call", &nearest,
                                   "see syscalls(2), or name a tracepoint as subsystem:event");
}
