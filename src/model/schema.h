/* The metrics of a frame, by entity. A metric's place in its list is its column; lists only grow.
 */
#pragma once

#include <stdint.h>

#include "base/memory.h"
#include "model/metric.h"

enum { MOST_METRICS = 1024 /* for each entity */, LONGEST_DEFINITION = 1024, NO_COLUMN = -1 };

/* Owns its metrics and their texts. Zeroed is empty. */
struct schema {
    ARRAY(struct metric) metrics[ENTITY_COUNT];
    uint64_t fingerprint; /* differs between schemas that differ */
    long ticks_per_second, page_size;
};

/* Adds a copy with its defaults filled in, and returns its column, or NO_COLUMN at the limit. */
int schema_add(struct schema *schema, enum entity entity, const struct metric *metric);
/* Adds the set in order, unless its first name is already there, and returns its first column. */
int schema_add_set(struct schema *schema, const struct metric_set *set);
/* Changes how a metric is offered. Readers learn of that with the next key. */
void schema_set_flags(struct schema *schema, enum entity entity, int column, unsigned flags);
/* Names match in any letter case. */
int schema_find(const struct schema *schema, enum entity entity, const char *name);
void schema_free(struct schema *schema);

/* Its title, or else its name in capitals. The caller frees it. */
char *metric_title(const struct metric *metric);
/* The unit of its column in JSON and CSV, such as "bytes/s". */
const char *metric_unit_name(const struct metric *metric);
