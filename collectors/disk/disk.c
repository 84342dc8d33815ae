/* Block devices, from /proc/diskstats, and their sum for the host. */
#include <errno.h>
#include <string.h>
#include <sys/sysmacros.h>

#include "base/scan.h"
#include "base/text.h"
#include "collectors/block_io.h"
#include "collectors/disk/topology.h"

enum { DISKSTATS = 1, MOST_FIELDS = 24 };
enum { DISK, DEVICE, PARENT, ALIAS, MOUNT, READ_OPS, WRITE_OPS };

#define COUNT(column, heading, position, text) \
    { \
        .name = (column), .title = (heading), .file = DISKSTATS, .field = (position), \
        .kind = COUNTER, .help = (text) \
    }
#define TIME(column, position, text) \
    { \
        .name = (column), .file = DISKSTATS, .field = (position), .kind = COUNTER, \
        .unit = SECONDS, .scale = MILLI, .flags = HIDDEN | WRAPS_32, .help = (text) \
    }
#define TRAFFIC \
    { IO_READ("Bytes read from storage"), .file = DISKSTATS, .field = 3, .scale = SECTORS }, \
        { IO_WRITE("Bytes written to storage"), .file = DISKSTATS, .field = 7, .scale = SECTORS }, \
        BLOCK_METRIC

static const struct metric metrics[] = {
    [DISK] = { .name = "disk", .kind = TEXT, .help = "The kernel's name for the device" },
    [DEVICE] = { .name = "device", .kind = TEXT, .help = "Its major and minor number" },
    [PARENT] = { .name = "parent",
                 .kind = TEXT,
                 .help = "The disk of a partition, or the first device under a stacked one" },
    [ALIAS] = { .name = "alias", .kind = TEXT, .help = "Its device-mapper name" },
    [MOUNT] = { .name = "mount", .kind = TEXT, .help = "Where it is first mounted" },
    [READ_OPS] = COUNT("read_ops", "R-OPS/s", 1, "Reads completed"),
    [WRITE_OPS] = COUNT("write_ops", "W-OPS/s", 5, "Writes completed"),
    TRAFFIC,
    TIME("read_time", 4, "Time that reads took"),
    TIME("write_time", 8, "Time that writes took"),
    { .name = "read_latency",
      .kind = DERIVED,
      .unit = SECONDS,
      .title = "R-WAIT",
      .formula = "read_time / read_ops",
      .help = "Mean time of a read, queueing included" },
    { .name = "write_latency",
      .kind = DERIVED,
      .unit = SECONDS,
      .title = "W-WAIT",
      .formula = "write_time / write_ops",
      .help = "Mean time of a write, queueing included" },
    COUNT("discard_ops", "DISCARD/s", 12, "Discards completed"),
    COUNT("flush_ops", "FLUSH/s", 16, "Cache flushes completed"),
    TIME("queue_time", 11, "Time that all requests took"),
    { .name = "queue",
      .kind = DERIVED,
      .unit = RATIO,
      .formula = "queue_time + 0",
      .help = "Mean number of requests under way" },
    { .name = "busy",
      .file = DISKSTATS,
      .field = 10,
      .kind = COUNTER,
      .unit = PERCENT,
      .scale = MILLI,
      .show = PERCENT_OF_TIME,
      .ceiling = 100,
      .sum = LARGEST,
      .flags = WRAPS_32,
      .title = "BUSY%",
      .help = "Time with a request under way. An SSD can take far more at 100" },
};

static const struct metric totals[] = { TRAFFIC };

static const struct metric_set sets[] = {
    METRIC_SET(ENTITY_DISK, metrics),
    METRIC_SET(ENTITY_HOST, totals),
    { 0 },
};

struct disks {
    struct host *host;
    struct block rows, totals;
    struct kept_file diskstats;
    struct map seen, counted; /* rows */
    int64_t confirmed, located;
};

static void *disks_open(const struct setup *setup, struct error *error UNUSED)
{
    struct disks *disks = NEW(struct disks);

    disks->host = setup->host;
    disks->rows = block_of(setup->frame, &sets[0]);
    disks->totals = block_of(setup->frame, &sets[1]);
    return disks;
}

static bool fell(const struct disks *disks, uint32_t row, int metric, const int64_t *fields)
{
    return fields[metrics[metric].field - 1] <
           cell_number(disks->rows.table, row, disks->rows.first + metric, 0);
}

static void read_disk(struct disks *disks, char *line, int64_t span)
{
    struct table *table = disks->rows.table;
    int64_t device[2], fields[MOST_FIELDS] = { 0 };

    if (scan_numbers(line, device, COUNT_OF(device)) != COUNT_OF(device))
        return;
    scan_word(&line);
    scan_word(&line);

    const char *name = scan_word(&line);
    size_t count = scan_numbers(line, fields, MOST_FIELDS);
    if (!name)
        return;

    struct key key = KEY(makedev((unsigned)device[0], (unsigned)device[1]), key_of_text(name).id);
    uint32_t row = table_add(table, key, NO_ROW, ROW_ADDED);
    /* Times may wrap, but counts fall only when the device was removed and made again. */
    bool remade = fell(disks, row, READ_OPS, fields) || fell(disks, row, WRITE_OPS, fields);
    cell_set_text(table, row, disks->rows.first + DISK, name);
    block_read_fields(&disks->rows, row, DISKSTATS, fields, count, remade ? NEW_BASELINE : span);
    map_put(&disks->seen, KEY(row, 0));
}

static void locate(struct disks *disks, uint32_t row)
{
    struct table *table = disks->rows.table;
    int first = disks->rows.first;
    char *device = format_text("%u:%u", major(table->keys[row].id), minor(table->keys[row].id));
    struct disk_place place = { 0 };

    disk_locate(disks->host, cell_text(table, row, first + DISK), &place);
    cell_set_text(table, row, first + DEVICE, device);
    cell_set_text(table, row, first + PARENT, place.parent);
    cell_set_text(table, row, first + ALIAS, place.alias);
    if (place.counted)
        map_put(&disks->counted, KEY(row, 0));
    disk_place_free(&place);
    free(device);
}

/* Btrfs reports a device number of its own, so the source's name counts too. */
static void find_mounts(struct disks *disks)
{
    struct table *table = disks->rows.table;
    char *text = host_read(disks->host, "/proc/self/mountinfo");
    struct map points = { 0 };

    for (struct mount mount; text && scan_mount(&text, &mount);) {
        struct map_entry *entry =
            map_put(&points, mount.major ? KEY(makedev(mount.major, mount.minor), 0)
                                         : key_of_text(path_leaf(mount.source)));

        if (!entry->pointer)
            entry->pointer = (char *)mount.point;
    }
    TABLE_EACH(row, table) {
        const char *alias = cell_text(table, row, disks->rows.first + ALIAS);
        const char *name = alias ? alias : cell_text(table, row, disks->rows.first + DISK);
        const char *point = map_get(&points, KEY(table->keys[row].id, 0));

        cell_set_text(table, row, disks->rows.first + MOUNT,
                      point ? point : map_get(&points, key_of_text(name)));
    }
    map_free(&points);
}

static bool disks_sample(void *state, struct sampling *sampling, struct error *error)
{
    struct disks *disks = state;
    struct table *table = disks->rows.table;
    char *text = host_reread_list(disks->host, &disks->diskstats, "/proc/diskstats");
    int cause = errno;
    int64_t span = sampling_span(sampling, &disks->confirmed);

    map_clear(&disks->seen);
    for (char *line; text && (line = scan_line(&text));)
        read_disk(disks, line, span);
    table_keep_only(table, &disks->seen);
    if (!text) {
        block_set_unknown(&disks->totals, HOST_ROW, DISKSTATS, state_of_errno(cause));
        return fail_system(error, cause, "cannot read /proc/diskstats");
    }
    if (table->reshaped || sampling->start - disks->located >= OLDEST_VALUE - span) {
        map_clear(&disks->counted);
        TABLE_EACH(row, table)
            locate(disks, row);
        disks->located = sampling->start;
    }
    if (disks->located == sampling->start || sampling->focus->rows[ENTITY_DISK].count)
        find_mounts(disks);
    block_start_totals(&disks->totals, span);
    MAP_EACH(entry, &disks->counted)
        block_add_growth(&disks->totals, &disks->rows, (uint32_t)entry->key.id, span);
    return true;
}

static void disks_close(void *state)
{
    struct disks *disks = state;

    host_forget(disks->host, &disks->diskstats);
    map_free(&disks->seen);
    map_free(&disks->counted);
    free(disks);
}

const struct collector disk_collector = {
    .name = "disk",
    .summary = "Block devices, from /proc/diskstats and sysfs",
    .sets = sets,
    .open = disks_open,
    .sample = disks_sample,
    .close = disks_close,
};
