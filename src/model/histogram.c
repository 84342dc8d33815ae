#include "model/histogram.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/scan.h"
#include "base/text.h"

static unsigned shift_of(unsigned bucket)
{
    return bucket < HISTOGRAM_STEPS ? 0 : bucket / HISTOGRAM_STEPS - 1;
}

uint64_t histogram_floor(unsigned bucket)
{
    return (uint64_t)(bucket - shift_of(bucket) * HISTOGRAM_STEPS) << shift_of(bucket);
}

static uint64_t ceiling_of(unsigned bucket)
{
    return histogram_floor(bucket) + ((UINT64_C(1) << shift_of(bucket)) - 1);
}

/* Grows by whole doublings. */
static void widen(struct histogram *histogram, unsigned bucket)
{
    unsigned first = bucket - bucket % HISTOGRAM_STEPS, end = first + HISTOGRAM_STEPS;

    if (histogram->length) {
        first = MIN(first, histogram->first);
        end = MAX(end, histogram->first + histogram->length);
    }

    uint64_t *counts = allocate(end - first, sizeof *counts);
    if (histogram->length)
        memcpy(counts + histogram->first - first, histogram->counts,
               histogram->length * sizeof *counts);
    free(histogram->counts);
    histogram->counts = counts;
    histogram->first = first;
    histogram->length = end - first;
}

static uint64_t *slot(struct histogram *histogram, unsigned bucket)
{
    if (bucket - histogram->first >= histogram->length)
        widen(histogram, bucket);
    return &histogram->counts[bucket - histogram->first];
}

static void tally(struct histogram *histogram, uint64_t count, uint64_t total, uint64_t least,
                  uint64_t most)
{
    histogram->least = histogram->count ? MIN(histogram->least, least) : least;
    histogram->most = MAX(histogram->most, most);
    histogram->count += count;
    histogram->total += total;
}

void histogram_add(struct histogram *histogram, uint64_t value)
{
    ++*slot(histogram, histogram_bucket(value));
    tally(histogram, 1, value, value, value);
}

void histogram_add_bucket(struct histogram *histogram, unsigned bucket, uint64_t count)
{
    if (!count || bucket >= HISTOGRAM_BUCKETS)
        return;

    uint64_t least = histogram_floor(bucket), most = ceiling_of(bucket);
    *slot(histogram, bucket) += count;
    tally(histogram, count, count * (least + (most - least) / 2), least, most);
}

void histogram_merge(struct histogram *into, const struct histogram *from)
{
    if (!from->count)
        return;
    for (unsigned i = 0; i < from->length; i++)
        if (from->counts[i])
            *slot(into, from->first + i) += from->counts[i];
    tally(into, from->count, from->total, from->least, from->most);
}

void histogram_clear(struct histogram *histogram)
{
    if (histogram->count)
        memset(histogram->counts, 0, histogram->length * sizeof *histogram->counts);
    histogram->count = histogram->total = histogram->least = histogram->most = 0;
}

void histogram_free(struct histogram *histogram)
{
    free(histogram->counts);
    *histogram = (struct histogram){ 0 };
}

double histogram_percentile(const struct histogram *histogram, double percent)
{
    double rank = MAX(ceil((double)histogram->count * percent / 100), 1);

    if (rank >= (double)histogram->count)
        return (double)histogram->most;
    for (unsigned i = 0; i < histogram->length; i++) {
        double count = (double)histogram->counts[i];

        if (rank <= count) {
            double least = (double)MAX(histogram_floor(histogram->first + i), histogram->least);
            double most = (double)MIN(ceiling_of(histogram->first + i), histogram->most);

            return least + (most - least) * (rank - 0.5) / count;
        }
        rank -= count;
    }
    return (double)histogram->most;
}

struct value histogram_seconds(const struct histogram *histogram, double percent)
{
    return histogram->count ? value_number(histogram_percentile(histogram, percent) * NANO)
                            : value_unknown(NOT_APPLICABLE);
}

static uint64_t doubling_of(unsigned bucket)
{
    uint64_t least = histogram_floor(bucket);

    return least ? UINT64_C(1) << (63 - __builtin_clzll(least)) : 0;
}

void histogram_format(struct buffer *out, const struct histogram *histogram)
{
    const char *separator = "";

    for (unsigned i = 0; i < histogram->length;) {
        struct histogram_bin bin = { doubling_of(histogram->first + i), 0 };

        while (i < histogram->length && doubling_of(histogram->first + i) == bin.floor)
            bin.count += histogram->counts[i++];
        if (bin.count) {
            buffer_printf(out, "%s%" PRIu64 ":%" PRIu64, separator, bin.floor, bin.count);
            separator = " ";
        }
    }
}

bool histogram_scan(const char **text, struct histogram_bin *bin)
{
    int64_t least, count;

    if (!scan_number(text, &least) || **text != ':')
        return false;
    ++*text;
    if (!scan_number(text, &count) || least < 0 || count < 0)
        return false;
    *bin = (struct histogram_bin){ (uint64_t)least, (uint64_t)count };
    return true;
}

static void put_bin(struct sheet *sheet, struct histogram_bin bin, uint64_t tallest)
{
    enum { WIDEST_BAR = 40 };
    int width = (int)ceil(WIDEST_BAR * (double)bin.count / (double)tallest);
    struct buffer bar = { 0 };

    for (int i = 0; i < width; i++)
        buffer_add_text(&bar, text_is_utf8() ? "█" : "#");
    sheet_put_number(sheet, (double)bin.floor * NANO);
    sheet_put_number(sheet, (double)MAX(2 * bin.floor, 1) * NANO);
    sheet_put_number(sheet, (double)bin.count);
    sheet_put_text(sheet, buffer_text(&bar));
    buffer_free(&bar);
}

void histogram_draw(sheet_list *sheets, const char *title, const char *text)
{
    static const struct metric columns[] = {
        { "from", .unit = SECONDS },
        { "below", .unit = SECONDS },
        { "count", .unit = NUMBER },
        { "bar", " ", .unit = WORDS },
    };
    struct sheet *sheet = sheets_add(sheets, "histogram", title, columns, COUNT_OF(columns));
    struct histogram_bin bin;
    uint64_t tallest = 1, next = 0;

    for (const char *rest = text; histogram_scan(&rest, &bin);)
        tallest = MAX(tallest, bin.count);
    while (histogram_scan(&text, &bin) && bin.floor >= next) {
        for (; next && next < bin.floor; next *= 2)
            put_bin(sheet, (struct histogram_bin){ next, 0 }, tallest);
        put_bin(sheet, bin, tallest);
        next = MAX(2 * bin.floor, 1);
    }
}
