/* Looks into each process of a target, of which some may vanish or be another user's. */
#pragma once

#include "collectors/target.h"

struct visit {
    pid_t pid;
    const char *comm;
};

/* Returns 0 or an errno. */
typedef int visitor(void *context, const struct visit *visit);

struct visits {
    size_t made, denied;
};

#define VISITS_DENIED "%zu processes of other users are left out; run as root to include them"

/* Appends a process's descriptor numbers, sorted. Returns 0 or an errno. */
int visit_list_descriptors(struct host *host, pid_t pid, pid_list *numbers);

/* Leaves hptop itself out. Fails if there were processes, and all were denied. */
bool visit_processes(const struct target *target, visitor *look, void *context,
                     struct visits *visits, struct error *error);
