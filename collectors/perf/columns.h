/* The columns of perf events and their ratios, added to a frame as they are asked for. */
#pragma once

#include "base/words.h"
#include "libhptop/plan.h"
#include "model/frame.h"

/* Zeroed has none. */
struct perf_columns {
    struct words events, names; /* each event that ever had a column, and that column's name */
    struct {
        int events[HPTOP_MOST_EVENTS]; /* by the event's place in the plan */
        int multiplexed;               /* NO_COLUMN unless the hardware counts something */
    } of[ENTITY_COUNT];
};

/* Adds what the schema lacks for this plan. With `tacit`, events that do not work are not shown. */
void perf_columns_bind(struct perf_columns *columns, struct schema *schema,
                       const struct hptop_plan *plan, bool tacit);
/* Empties the columns of earlier plans that this one does not count. */
void perf_columns_retire(const struct perf_columns *columns, struct frame *frame,
                         const struct hptop_plan *plan);
void perf_columns_free(struct perf_columns *columns);
