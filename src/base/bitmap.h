/* Sets of small numbers, as bits in an array that the caller owns. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

static inline size_t bitmap_words(size_t bits)
{
    return (bits + 63) / 64;
}

static inline bool bitmap_has(const uint64_t *bitmap, size_t bit)
{
    return bitmap[bit / 64] >> bit % 64 & 1;
}

static inline void bitmap_assign(uint64_t *bitmap, size_t bit, bool value)
{
    bitmap[bit / 64] = (bitmap[bit / 64] & ~(UINT64_C(1) << bit % 64)) | (uint64_t)value
                                                                             << bit % 64;
}

/* The first set bit from `bit` on, or at least `end` if there is none below it. */
static inline size_t bitmap_next(const uint64_t *bitmap, size_t bit, size_t end)
{
    for (; bit < end; bit = (bit | 63) + 1) {
        uint64_t rest = bitmap[bit / 64] >> bit % 64;

        if (rest)
            return bit + (size_t)__builtin_ctzll(rest);
    }
    return end;
}
