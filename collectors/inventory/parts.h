/* The readers of the inventory's tables. Each appends its rows, in the form of inventory.h. */
#pragma once

#include "collectors/cgroup/layout.h"

struct stocktaking {
    struct host *host;
    const struct cgroup_layout *layout;
    struct buffer rows;
};

typedef void part_reader(struct stocktaking *stock);

part_reader read_system, read_memory, read_disks, read_mounts, read_cgroups;
part_reader read_processors, read_cpus, read_caches, read_nodes;

/* The first line of `text`, trimmed. NULL is unknown. */
void field_text(struct stocktaking *stock, const char *text);
/* A negative number is unknown. */
void field_number(struct stocktaking *stock, int64_t number);
void end_row(struct stocktaking *stock);

/* The number at the start of `text` times `scale`, or -1 if there is none. `text` may be NULL. */
int64_t number_in(const char *text, int64_t scale);
