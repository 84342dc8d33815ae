/*
 * Counts of durations or sizes in logarithmic buckets, eight to each doubling, so a percentile is
 * off by less than an eighth. Only the range of buckets in use takes memory. Zeroed is empty.
 */
#pragma once

#include "base/buffer.h"
#include "model/sheet.h"

enum { HISTOGRAM_STEP_BITS = 3, HISTOGRAM_STEPS = 1 << HISTOGRAM_STEP_BITS };
enum { HISTOGRAM_BUCKETS = (65 - HISTOGRAM_STEP_BITS) * HISTOGRAM_STEPS };

struct histogram {
    uint64_t *counts; /* of the buckets from `first` on */
    unsigned first, length;
    uint64_t count, total, least, most;
};

/* Values below 16 have a bucket each. */
static inline unsigned histogram_bucket(uint64_t value)
{
    unsigned shift = 63 - HISTOGRAM_STEP_BITS - (unsigned)__builtin_clzll(value | HISTOGRAM_STEPS);

    return shift * HISTOGRAM_STEPS + (unsigned)(value >> shift);
}

/* The least value that falls into a bucket. */
uint64_t histogram_floor(unsigned bucket);

void histogram_add(struct histogram *histogram, uint64_t value);
/*
 * For counts that were bucketed elsewhere. `total`, `least` and `most` are estimated from the
 * bucket's bounds; a caller who knows them can set them afterwards.
 */
void histogram_add_bucket(struct histogram *histogram, unsigned bucket, uint64_t count);
void histogram_merge(struct histogram *into, const struct histogram *from);
/* Empties it, and keeps the memory. */
void histogram_clear(struct histogram *histogram);
void histogram_free(struct histogram *histogram);

/* The value that `percent` of those added do not exceed; 0 if there are none. */
double histogram_percentile(const struct histogram *histogram, double percent);
/* The same for nanoseconds, as seconds; not applicable if there are none. */
struct value histogram_seconds(const struct histogram *histogram, double percent);

/*
 * Appends the text of a HISTOGRAM cell: "FLOOR:COUNT" for each doubling that has a count, with
 * spaces between. "1024:3 4096:1" is three values from 1024 to 2047 and one from 4096 to 8191.
 */
void histogram_format(struct buffer *out, const struct histogram *histogram);

struct histogram_bin {
    uint64_t floor, count;
};

/* Takes the next bin from such a text. False at its end, or where it is malformed. */
bool histogram_scan(const char **text, struct histogram_bin *bin);
/* Adds a sheet with a bar for each bin of such a text, whose values are nanoseconds. */
void histogram_draw(sheet_list *sheets, const char *title, const char *text);
