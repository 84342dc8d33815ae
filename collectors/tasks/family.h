/* A process as the BPF iterator knows it: the sum of what its threads' records said. */
#pragma once

#include "collectors/tasks/tasks.h"

struct family {
    uint32_t row;
    int members;
    struct work work; /* of its members */

    struct process_facts facts, stored; /* the latest, and those that the row was made from */
    pid_t living;                       /* a thread that has the address space, or 0 */
    int64_t span, labelled;
    uint64_t faults_at_status;
    unsigned touched_pass, miscounts;
    bool grew, shrank; /* in this pass */
    bool kernel, described, has_status, sweep, in_sight, ran_since_labelled;
};

/*
 * Brings the row up to date after a pass in which a member was reported. `memberships` remembers,
 * for one pass, a row for each set of cgroups.
 */
void family_store(struct tasks *tasks, struct family *family, struct map *memberships);
