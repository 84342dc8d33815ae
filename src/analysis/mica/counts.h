/* What the analyses count. Counts of intervals or processes add up to those of the whole. */
#pragma once

#include "analysis/mica/instruction.h"

enum {
    WINDOW_COUNT = 4,
    SMALLEST_WINDOW = 32, /* each further one is twice as large */
    HISTORY_COUNT = 3,
    HISTORY_STEP = 4, /* histories are 4, 8 and 12 branches long */
    AGE_COUNT = 7,    /* up to 1, 2, 4... instructions */
    STRIDE_COUNT = 7,
    REUSE_COUNT = 19, /* below 2, 4, 8... blocks, and the rest */
};

enum predictor { PREDICTOR_GAG, PREDICTOR_PAG, PREDICTOR_GAS, PREDICTOR_PAS, PREDICTOR_COUNT };
enum direction { READING, WRITING, DIRECTION_COUNT };
enum locality { LOCAL, GLOBAL, LOCALITY_COUNT };
enum footprint { DATA_BLOCKS, DATA_PAGES, CODE_BLOCKS, CODE_PAGES, FOOTPRINT_COUNT };

struct stride_counts {
    uint64_t measured;             /* accesses that had one before them */
    uint64_t within[STRIDE_COUNT]; /* cumulative */
};

/* Holds nothing but uint64_t. */
struct mica_counts {
    uint64_t instructions, incomplete;
    uint64_t cycles[WINDOW_COUNT];
    uint64_t groups[GROUP_COUNT];
    uint64_t branches, taken, misses[HISTORY_COUNT][PREDICTOR_COUNT];
    uint64_t register_uses, register_reads, ages[AGE_COUNT];
    uint64_t accesses[DIRECTION_COUNT];
    struct stride_counts strides[DIRECTION_COUNT][LOCALITY_COUNT];
    uint64_t footprints[FOOTPRINT_COUNT];
    uint64_t block_reads, cold, reuses[REUSE_COUNT];
};

/* 0, 8, 64, 512... */
static inline uint64_t stride_limit(int bucket)
{
    return bucket ? UINT64_C(1) << 3 * bucket : 0;
}

extern const char *const group_names[GROUP_COUNT];
extern const char *const predictor_names[PREDICTOR_COUNT];

void mica_counts_add(struct mica_counts *sum, const struct mica_counts *part);
