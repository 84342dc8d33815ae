/* Reuse distance: how many other blocks were used since a block's last use, in O(log n) a use. */
#pragma once

#include "base/map.h"

#define REUSE_COLD UINT64_MAX

/* Zeroed is new. */
struct reuse {
    struct map last_use; /* block to the time of its last use, from 1 */
    uint32_t *tree;      /* a Fenwick tree over times, with a 1 at each block's last use */
    uint64_t now, end;
};

/* Returns the distance, or REUSE_COLD on a first use. */
uint64_t reuse_touch(struct reuse *reuse, uint64_t block);
/* Leaves it as new. */
void reuse_free(struct reuse *reuse);
