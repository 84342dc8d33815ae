/* A sorted table of address ranges. Zeroed is empty. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/memory.h"

struct range {
    uint64_t start, end;
    uint64_t value; /* of the ranges with one start, the greatest value wins */
};

typedef ARRAY(struct range) range_table;

/* Of one binary's symbols, and of the ranges in its DWARF, the rest are left out. */
enum { MOST_RANGES = 1 << 21 };

/* For a table that is filled by pushing. Its ranges may overlap. */
void ranges_sort(range_table *table);
/* The nearest range that holds the address, or NULL. */
const struct range *ranges_find(const range_table *table, uint64_t address);

typedef void range_loss(void *context, uint64_t value, uint64_t size);

/* These are for a table without overlaps, and keep it so. `lose`, if not NULL, hears of each cut.
 */
void ranges_erase(range_table *table, uint64_t start, uint64_t end, range_loss *lose,
                  void *context);
void ranges_put(range_table *table, struct range range, range_loss *lose, void *context);
