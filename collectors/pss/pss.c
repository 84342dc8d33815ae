/* Proportional and unique memory of processes. The kernel walks their page tables to tell. */
#include <errno.h>

#include "base/errand.h"
#include "base/scan.h"
#include "collectors/reading.h"

enum { ROLLUP = 1, LONGEST_ROLLUP = 4096 };
enum { PSS, USS };

/* A process's share changes without it running, as others map and unmap the same pages. */
#define OLDEST_SHARE (10 * SECOND)

#define SHARE(column, heading, text) \
    .name = (column), .title = (heading), .file = ROLLUP, .unit = BYTES, .scale = KIBI, \
    .help = (text)

static const struct metric metrics[] = {
    [PSS] = { SHARE("mem_pss", "PSS", "Resident memory, with each page divided among its users"),
              .key = "Pss", .flags = REQUESTED },
    [USS] = { SHARE("mem_uss", "USS", "Resident memory that no other process maps"),
              .flags = REQUESTED },
    { SHARE("mem_swap_pss", "SWAP-PSS", "Swap, with each page divided among its users"),
      .key = "SwapPss" },
};

static const struct metric_set sets[] = { METRIC_SET(ENTITY_PROCESS, metrics), { 0 } };

struct shares {
    struct block rows;
    struct errands *errands;
    struct map answered; /* the time of each process's last answer, or 0 while one is awaited */
    int64_t patience, now;
};

static void *shares_open(const struct setup *setup, struct error *error)
{
    if (!setup->host->snapshots && !host_has(setup->host, "/proc/self/smaps_rollup")) {
        fail(error, "this kernel has no smaps_rollup; it needs CONFIG_PROC_PAGE_MONITOR");
        return NULL;
    }

    struct shares *shares = NEW(struct shares);
    shares->rows = block_of(setup->frame, &sets[0]);
    shares->errands = errands_create(setup->host, LONGEST_ROLLUP);
    shares->patience = MIN(setup->interval / 4, SECOND);
    return shares;
}

static void store(void *context, struct key key, int result, struct buffer *content)
{
    struct shares *shares = context;
    uint32_t row = table_find(shares->rows.table, key);
    const char *text = buffer_text(content);
    int64_t clean, dirty;

    map_put(&shares->answered, key)->number = shares->now;
    if (result < 0 || !scan_keyed(text, "Private_Clean", &clean) ||
        !scan_keyed(text, "Private_Dirty", &dirty)) {
        /* Kernel threads and zombies have no address space. */
        block_set_unknown(&shares->rows, row, ROLLUP,
                          result == 0 || result == -ESRCH || result == -ENOENT
                              ? NOT_APPLICABLE
                              : state_of_errno(-result));
        return;
    }
    block_read_keys(&shares->rows, row, ROLLUP, text, 0);
    cell_set(shares->rows.table, row, shares->rows.first + USS, (int64_t)((uint64_t)clean + dirty));
}

static void ask(struct shares *shares, const struct focus *focus)
{
    struct table *table = shares->rows.table;
    int cpu = table_column(table, "cpu"), rss = table_column(table, "mem_rss");
    struct map before = shares->answered;

    shares->answered = (struct map){ 0 };
    TABLE_EACH(row, table) {
        struct key key = table->keys[row];
        const struct map_entry *entry = map_find(&before, key);
        int64_t answered = entry ? (int64_t)entry->number : 0;

        if (!answered || shares->now - answered >= OLDEST_SHARE || cell_changed(table, row, cpu) ||
            cell_changed(table, row, rss) || focus_has(focus, ENTITY_PROCESS, key)) {
            errands_add(shares->errands, key, "/proc/%d/smaps_rollup", (int)key.id);
            answered = 0;
        }
        map_put(&shares->answered, key)->number = answered;
    }
    map_free(&before);
}

static bool shares_sample(void *state, struct sampling *sampling, struct error *error UNUSED)
{
    struct shares *shares = state;

    if (sampling->deadline)
        return true;
    shares->now = MAX(sampling->start, 1);
    ask(shares, sampling->focus);
    errands_collect(shares->errands, sampling->previous ? shares->patience : SECOND, store, shares);
    MAP_EACH(entry, &shares->answered)
        if (!entry->number)
            block_set_unknown(&shares->rows, table_find(shares->rows.table, entry->key), ROLLUP,
                              READ_BLOCKED);
    return true;
}

static void shares_close(void *state)
{
    struct shares *shares = state;

    errands_free(shares->errands);
    map_free(&shares->answered);
    free(shares);
}

const struct collector pss_collector = {
    .name = "pss",
    .summary = "PSS and USS of processes, from smaps_rollup",
    .on_request = true,
    .sets = sets,
    .open = shares_open,
    .sample = shares_sample,
    .close = shares_close,
};
