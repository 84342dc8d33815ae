#include "analysis/mica/branches.h"

#include "base/memory.h"

enum { SATURATED = 127 };

static int moved(int counter, bool taken)
{
    int step = taken ? 1 : -1;

    counter += step;
    return counter ? CLAMP(counter, -SATURATED, SATURATED) : step;
}

/* The tables of all orders lie end to end: that of order N starts at 2^N. */
static uint64_t place(uint64_t history, int order)
{
    uint64_t size = UINT64_C(1) << order;

    return size | (history & (size - 1));
}

static bool predict_shared(int8_t *table, int length, uint64_t history, bool taken,
                           bool *last_not_taken)
{
    int order = length;

    while (order > 0 && !table[place(history, order)])
        order--;
    if (table[place(history, order)])
        *last_not_taken = table[place(history, order)] < 0;
    for (; order <= length; order++)
        table[place(history, order)] = (int8_t)moved(table[place(history, order)], taken);
    return !*last_not_taken;
}

/* These counters start at -1 and step over 0, so the highest order always decides. */
static bool predict_private(struct map *counters, struct key key, bool taken)
{
    struct map_entry *entry = map_put(counters, key);
    int counter = entry->number ? (int)(int64_t)entry->number : -1;

    entry->number = (uint64_t)(int64_t)moved(counter, taken);
    return counter > 0;
}

static bool predict(struct branches *branches, int size, enum predictor predictor, uint64_t history,
                    const struct instruction *instruction)
{
    int length = (size + 1) * HISTORY_STEP;
    bool taken = instruction->branch == BRANCH_TAKEN;
    int8_t **table = &branches->shared[size][predictor];

    if (predictor == PREDICTOR_GAS || predictor == PREDICTOR_PAS)
        return predict_private(
            &branches->counters,
            KEY(instruction->address, place(history, length) * PREDICTOR_COUNT + predictor), taken);
    if (!*table)
        *table = allocate((size_t)2 << length, sizeof **table);
    return predict_shared(*table, length, history, taken,
                          &branches->last_not_taken[size][predictor]);
}

void branches_add(struct branches *branches, const struct instruction *instruction,
                  uint64_t *history, struct mica_counts *counts)
{
    if (instruction->branch == BRANCH_NONE)
        return;

    bool taken = instruction->branch == BRANCH_TAKEN;
    uint64_t *own = &map_put(&branches->histories, KEY(instruction->address, 0))->number;
    for (int size = 0; size < HISTORY_COUNT; size++) {
        for (enum predictor predictor = 0; predictor < PREDICTOR_COUNT; predictor++) {
            bool global = predictor == PREDICTOR_GAG || predictor == PREDICTOR_GAS;

            counts->misses[size][predictor] +=
                predict(branches, size, predictor, global ? *history : *own, instruction) != taken;
        }
    }
    *history = *history << 1 | taken;
    *own = *own << 1 | taken;
    counts->branches++;
    counts->taken += taken;
}

void branches_free(struct branches *branches)
{
    map_free(&branches->histories);
    map_free(&branches->counters);
    for (int size = 0; size < HISTORY_COUNT; size++)
        for (int predictor = 0; predictor < PREDICTOR_COUNT; predictor++)
            free(branches->shared[size][predictor]);
}
