/* The part of the machine that the user named with -G, -p, --tid, --comm and -u. */
#pragma once

#include "base/pids.h"
#include "model/frame.h"

/* Owns its texts and lists. Zeroed is the whole machine; a row must meet every part that is set. */
struct scope {
    char *cgroup; /* a path; see attach.h for getting there from a name */
    pid_list pids, tids;
    char *comm, *user;
    pid_t ancestor; /* only its descendants */
};

void scope_copy(struct scope *to, const struct scope *from);
void scope_free(struct scope *scope);
/* Whether it picks tasks by anything but their cgroup. */
bool scope_names_tasks(const struct scope *scope);

typedef ARRAY(uint32_t) row_list;

/* Replaces `rows` with the entity's rows that are in scope. */
void scope_select(const struct scope *scope, const struct frame *frame, enum entity entity,
                  row_list *rows);
