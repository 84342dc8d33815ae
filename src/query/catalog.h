/*
 * A catalog is every column that one entity's rows can show: its own metrics, and for tasks also
 * those of the other level, so that a thread shows its process's memory and a process the sum of
 * its threads' I/O. A column keeps its index when the schema changes; one that is gone is unknown.
 */
#pragma once

#include "model/frame.h"
#include "query/expression.h"

struct binding {
    int own, related; /* columns in the two tables, or NO_COLUMN */
    struct expression *formula;
    size_t cost;   /* of evaluating the formula; 0 until it is worked out */
    bool searched; /* by a bare word in a filter */
};

struct catalog {
    enum entity entity, related;
    uint64_t fingerprint;
    struct schema definitions;
    ARRAY(struct binding) bindings;
};

struct catalog *catalog_create(enum entity entity);
/* Call this before using the catalog on a frame. It costs nothing if the schema is the same. */
void catalog_update(struct catalog *catalog, const struct schema *schema);
void catalog_free(struct catalog *catalog);

static inline struct vocabulary catalog_names(const struct catalog *catalog)
{
    return (struct vocabulary){ catalog->definitions.metrics[catalog->entity].items,
                                catalog->bindings.count };
}

/* Valid until the next update. */
static inline const struct metric *catalog_metric(const struct catalog *catalog, int column)
{
    return &catalog_names(catalog).columns[column];
}

/* NO_COLUMN if there is none. `error` may be NULL. */
static inline int catalog_find(const struct catalog *catalog, const char *name, struct error *error)
{
    return vocabulary_find(catalog_names(catalog), name, error);
}

/* Adds the names of the metrics that a column's value comes from. */
void catalog_add_sources(const struct catalog *catalog, int column, struct words *names);
/* For a column that is only another name for a second one, such as `mem`, that one. */
int catalog_original(const struct catalog *catalog, int column);
