#include "analysis/mica/parallelism.h"

static void wait_for(struct moment *issue, const struct moment *ready)
{
    for (int window = 0; window < WINDOW_COUNT; window++)
        issue->cycle[window] = MAX(issue->cycle[window], ready->cycle[window]);
}

static void wait_for_memory(const struct parallelism *parallelism, const struct access *access,
                            struct moment *issue)
{
    struct units blocks = units_of(access->address, access->size, BLOCK_BITS);

    for (uint64_t block = blocks.first; block <= blocks.last; block++) {
        const struct map_entry *entry = map_find(&parallelism->written, KEY(block, 0));

        if (entry)
            wait_for(issue, &parallelism->blocks.items[entry->number]);
    }
}

static void write_memory(struct parallelism *parallelism, const struct access *access,
                         const struct moment *ready)
{
    struct units blocks = units_of(access->address, access->size, BLOCK_BITS);

    for (uint64_t block = blocks.first; block <= blocks.last; block++) {
        struct map_entry *entry = map_put(&parallelism->written, KEY(block, 0));

        if (parallelism->written.count > parallelism->blocks.count) {
            entry->number = parallelism->blocks.count;
            ARRAY_PUSH(&parallelism->blocks, *ready);
        } else {
            parallelism->blocks.items[entry->number] = *ready;
        }
    }
}

/* Ticks until the window holds fewer than `limit` instructions. */
static void make_room(struct parallelism *parallelism, int window, uint64_t limit,
                      struct mica_counts *counts)
{
    uint64_t *left = &parallelism->left[window];

    while (parallelism->entered - *left >= limit) {
        uint64_t now = ++parallelism->clock.cycle[window];

        counts->cycles[window]++;
        while (*left < parallelism->entered &&
               parallelism->issued[*left % LARGEST_WINDOW].cycle[window] < now)
            ++*left;
    }
}

void parallelism_add(struct parallelism *parallelism, const struct instruction *instruction,
                     struct mica_counts *counts)
{
    struct moment issue = parallelism->clock, ready;

    for (uint64_t set = instruction->reads; set;)
        wait_for(&issue, &parallelism->registers[take_register(&set)]);
    for (int i = 0; i < instruction->access_count; i++)
        if (instruction->accesses[i].reads)
            wait_for_memory(parallelism, &instruction->accesses[i], &issue);
    parallelism->issued[parallelism->entered++ % LARGEST_WINDOW] = issue;
    for (int window = 0; window < WINDOW_COUNT; window++) {
        ready.cycle[window] = issue.cycle[window] + 1;
        make_room(parallelism, window, SMALLEST_WINDOW << window, counts);
    }
    for (uint64_t set = instruction->writes; set;)
        parallelism->registers[take_register(&set)] = ready;
    for (int i = 0; i < instruction->access_count; i++)
        if (instruction->accesses[i].writes)
            write_memory(parallelism, &instruction->accesses[i], &ready);
}

void parallelism_drain(struct parallelism *parallelism, struct mica_counts *counts)
{
    for (int window = 0; window < WINDOW_COUNT; window++)
        make_room(parallelism, window, 1, counts);
}

void parallelism_free(struct parallelism *parallelism)
{
    map_free(&parallelism->written);
    ARRAY_FREE(&parallelism->blocks);
}
