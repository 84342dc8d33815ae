/* What a set has counted, as the list that every report shows: events, ratios, and elapsed time. */
#pragma once

#include "set.h"

enum { HPTOP_MOST_RESULTS = HPTOP_MOST_EVENTS + HPTOP_MOST_RATIOS + 1 };

enum hptop_unit { HPTOP_UNIT_COUNT, HPTOP_UNIT_SECONDS, HPTOP_UNIT_RATIO, HPTOP_UNIT_PERCENT };

struct hptop_result {
    const char *name; /* lasts as long as the plan */
    enum hptop_unit unit;
    double value, running; /* as in struct hptop_count */
    bool user_only;
    char reason[HPTOP_REASON_SIZE]; /* empty if the value is known */
};

int hptop_result_count(const struct hptop_plan *plan);
const char *hptop_result_name(const struct hptop_plan *plan, int index);
/* `elapsed` is the wall time that the counts cover, in seconds. */
void hptop_result_get(const struct hptop_plan *plan, const struct hptop_set *set, double elapsed,
                      int index, struct hptop_result *result);
