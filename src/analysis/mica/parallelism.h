/*
 * Instruction-level parallelism: the cycles that one thread would take on ideal processors, which
 * are limited only by their windows and by read-after-write dependences.
 */
#pragma once

#include "analysis/mica/counts.h"
#include "base/map.h"
#include "base/memory.h"

enum { LARGEST_WINDOW = SMALLEST_WINDOW << (WINDOW_COUNT - 1) };

/* A cycle on each of the processors. */
struct moment {
    uint64_t cycle[WINDOW_COUNT];
};

/* Zeroed is new. */
struct parallelism {
    struct moment clock, registers[MOST_REGISTERS];
    struct map written; /* block to its place in `blocks` */
    ARRAY(struct moment) blocks;
    struct moment issued[LARGEST_WINDOW]; /* a ring, of which each window holds the newest part */
    uint64_t entered, left[WINDOW_COUNT];
};

void parallelism_add(struct parallelism *parallelism, const struct instruction *instruction,
                     struct mica_counts *counts);
/* Counts the cycles of what is still in the windows. */
void parallelism_drain(struct parallelism *parallelism, struct mica_counts *counts);
void parallelism_free(struct parallelism *parallelism);
