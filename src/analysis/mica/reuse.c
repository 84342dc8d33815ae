#include "analysis/mica/reuse.h"

#include "base/memory.h"

enum { SMALLEST_TREE = 1024, ROOM_PER_BLOCK = 4 };

static uint64_t lowest_bit(uint64_t time)
{
    return time & -time;
}

static uint64_t used_until(const struct reuse *reuse, uint64_t time)
{
    uint64_t blocks = 0;

    for (; time; time -= lowest_bit(time))
        blocks += reuse->tree[time];
    return blocks;
}

static void change(struct reuse *reuse, uint64_t time, int amount)
{
    for (; time <= reuse->end; time += lowest_bit(time))
        reuse->tree[time] += amount;
}

/* Only the order of last uses matters. Closing the gaps keeps the tree as small as the footprint.
 */
static void renumber(struct reuse *reuse)
{
    MAP_EACH(entry, &reuse->last_use)
        entry->number = used_until(reuse, entry->number);
    reuse->now = reuse->last_use.count;
    reuse->end = MAX(reuse->now * ROOM_PER_BLOCK, SMALLEST_TREE);
    free(reuse->tree);
    reuse->tree = allocate(reuse->end + 1, sizeof *reuse->tree);
    for (uint64_t time = 1; time <= reuse->end; time++)
        reuse->tree[time] = MIN(time, reuse->now) - MIN(time - lowest_bit(time), reuse->now);
}

uint64_t reuse_touch(struct reuse *reuse, uint64_t block)
{
    uint64_t distance = REUSE_COLD;

    if (reuse->now == reuse->end)
        renumber(reuse);

    struct map_entry *entry = map_put(&reuse->last_use, KEY(block, 0));
    if (entry->number) {
        distance = reuse->last_use.count - used_until(reuse, entry->number);
        change(reuse, entry->number, -1);
    }
    entry->number = ++reuse->now;
    change(reuse, reuse->now, 1);
    return distance;
}

void reuse_free(struct reuse *reuse)
{
    map_free(&reuse->last_use);
    free(reuse->tree);
    *reuse = (struct reuse){ 0 };
}
