/* What a viewer is looking at. It makes collectors read more, and never less. */
#pragma once

#include "base/map.h"
#include "base/words.h"
#include "model/metric.h"

/* Owns everything in it. Zeroed is empty. */
struct focus {
    struct map rows[ENTITY_COUNT]; /* the keys of the rows in sight */
    struct words columns;          /* ON_DEMAND columns that are wanted for every row */
    char *cgroup;                  /* the path attached to */
    char *events;                  /* perf events to count besides those of -e */
};

static inline bool focus_has(const struct focus *focus, enum entity entity, struct key key)
{
    return focus->rows[entity].count && map_find(&focus->rows[entity], key);
}

static inline bool focus_wants(const struct focus *focus, const char *column)
{
    return words_find(&focus->columns, column) >= 0;
}

static inline void focus_free(struct focus *focus)
{
    for (int entity = 0; entity < ENTITY_COUNT; entity++)
        map_free(&focus->rows[entity]);
    words_free(&focus->columns);
    replace_text(&focus->cgroup, NULL);
    replace_text(&focus->events, NULL);
}
