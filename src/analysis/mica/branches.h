/* Branch predictability, as the misses of predictors that work by partial matching (PPM). */
#pragma once

#include "analysis/mica/counts.h"
#include "base/map.h"

/* Zeroed is new. */
struct branches {
    struct map histories; /* by branch */
    struct map counters;  /* of the tables that each branch has to itself */
    int8_t *shared[HISTORY_COUNT][PREDICTOR_COUNT];
    bool last_not_taken[HISTORY_COUNT][PREDICTOR_COUNT];
};

/* `history` is the thread's own global history, which starts as 0. */
void branches_add(struct branches *branches, const struct instruction *instruction,
                  uint64_t *history, struct mica_counts *counts);
void branches_free(struct branches *branches);
