#include "analysis/symbol_ranges.h"

#include <string.h>

/* How many ranges within a wider one are stepped over in search of it. */
enum { MOST_NESTED = 16 };

static int compare_ranges(const void *left, const void *right)
{
    const struct range *a = left, *b = right;

    return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->value, b->value);
}

void ranges_sort(range_table *table)
{
    ARRAY_SORT(table, compare_ranges);
}

/* The number of ranges that start at or below the address. */
static size_t count_up_to(const range_table *table, uint64_t address)
{
    size_t after = 0;

    for (size_t count = table->count; count;) {
        size_t half = count / 2;

        if (table->items[after + half].start <= address) {
            after += half + 1;
            count -= half + 1;
        } else {
            count = half;
        }
    }
    return after;
}

const struct range *ranges_find(const range_table *table, uint64_t address)
{
    size_t after = count_up_to(table, address);

    for (size_t back = 1; back <= MIN(after, MOST_NESTED); back++)
        if (address < table->items[after - back].end)
            return &table->items[after - back];
    return NULL;
}

static void splice(range_table *table, size_t first, size_t removed, const struct range *added,
                   size_t count)
{
    ARRAY_RESERVE(table, table->count + count);
    memmove(table->items + first + count, table->items + first + removed,
            (table->count - first - removed) * sizeof *added);
    memcpy(table->items + first, added, count * sizeof *added);
    table->count = table->count + count - removed;
}

void ranges_erase(range_table *table, uint64_t start, uint64_t end, range_loss *lose, void *context)
{
    size_t first = count_up_to(table, start), last, kept = 0;
    struct range rest[2];

    if (first && table->items[first - 1].end > start)
        first--;
    for (last = first; start < end && last < table->count && table->items[last].start < end;
         last++) {
        struct range cut = table->items[last];

        if (lose)
            lose(context, cut.value, MIN(cut.end, end) - MAX(cut.start, start));
        if (cut.start < start)
            rest[kept++] = (struct range){ cut.start, start, cut.value };
        if (cut.end > end)
            rest[kept++] = (struct range){ end, cut.end, cut.value };
    }
    if (last > first)
        splice(table, first, last - first, rest, kept);
}

void ranges_put(range_table *table, struct range range, range_loss *lose, void *context)
{
    if (range.start >= range.end)
        return;
    ranges_erase(table, range.start, range.end, lose, context);
    splice(table, count_up_to(table, range.start), 0, &range, 1);
}
