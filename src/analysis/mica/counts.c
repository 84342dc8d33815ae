#include "analysis/mica/counts.h"

#include <string.h>

const char *const group_names[GROUP_COUNT] = {
    "mem_read", "mem_write", "control", "arith", "fp",    "stack", "shift",
    "string",   "sse",       "system",  "nop",   "other", "avx",
};

const char *const predictor_names[PREDICTOR_COUNT] = { "GAg", "PAg", "GAs", "PAs" };

void mica_counts_add(struct mica_counts *sum, const struct mica_counts *part)
{
    enum { WORDS = sizeof *sum / sizeof(uint64_t) };
    uint64_t sums[WORDS], parts[WORDS];

    memcpy(sums, sum, sizeof sums);
    memcpy(parts, part, sizeof parts);
    for (int i = 0; i < WORDS; i++)
        sums[i] += parts[i];
    memcpy(sum, sums, sizeof sums);
}
