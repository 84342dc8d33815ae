/* A group's block I/O: a row for each device that it has used, and their sum over one layer. */
#include <string.h>
#include <sys/sysmacros.h>

#include "base/scan.h"
#include "collectors/cgroup/visit.h"
#include "collectors/disk/topology.h"

struct device {
    char *name;
    bool counted;
};

void cgroups_forget_devices(struct cgroups *cgroups)
{
    MAP_EACH(entry, &cgroups->devices) {
        free(((struct device *)entry->pointer)->name);
        free(entry->pointer);
    }
    map_free(&cgroups->devices);
}

/* The caller frees it. NULL if the kernel does not list the device. */
static char *name_of_device(struct host *host, dev_t number)
{
    char *text = host_read(host, "/proc/diskstats");

    for (char *line; text && (line = scan_line(&text));) {
        int64_t pair[2];

        if (scan_numbers(line, pair, COUNT_OF(pair)) != COUNT_OF(pair) ||
            pair[0] != major(number) || pair[1] != minor(number))
            continue;
        scan_word(&line);
        scan_word(&line);

        const char *name = scan_word(&line);
        return name ? copy_text(name) : NULL;
    }
    return NULL;
}

static const struct device *find_device(struct cgroups *cgroups, dev_t number)
{
    struct device *device = map_get(&cgroups->devices, KEY(number, 0));
    struct disk_place place = { .counted = true };

    if (device)
        return device;
    device = NEW(struct device);
    device->name = name_of_device(cgroups->tree.host, number);
    if (device->name)
        disk_locate(cgroups->tree.host, device->name, &place);
    else
        device->name = format_text("%u:%u", major(number), minor(number));
    device->counted = place.counted;
    disk_place_free(&place);
    map_put(&cgroups->devices, KEY(number, 0))->pointer = device;
    return device;
}

static struct key device_key(const struct visit *visit, dev_t device)
{
    struct key group = visit->cgroups->rows.table->keys[visit->group->row];

    return KEY(device, group.id * MOST_HIERARCHIES + group.generation);
}

static int64_t stored(const struct block *disks, uint32_t row, int counter)
{
    return cell_number(disks->table, row, disks->first + CGROUP_DISK_IO + counter, 0);
}

static bool bytes_moved(const struct visit *visit)
{
    const struct block *disks = &visit->cgroups->disks;

    ARRAY_EACH(io, &visit->cgroups->io) {
        uint32_t row = table_find(disks->table, device_key(visit, io->device));

        if (stored(disks, row, IO_BYTES_READ) != io->counters[IO_BYTES_READ] ||
            stored(disks, row, IO_BYTES_WRITTEN) != io->counters[IO_BYTES_WRITTEN])
            return true;
    }
    return false;
}

static void drop_unlisted(const struct visit *visit)
{
    struct table *table = visit->cgroups->disks.table;

    for (uint32_t row = table_first_member(table, visit->group->row), next; row != NO_ROW;
         row = next) {
        bool listed = false;

        next = table->links[row].next;
        ARRAY_EACH(io, &visit->cgroups->io)
            listed |= io->device == table->keys[row].id;
        if (!listed)
            table_remove(table, row);
    }
}

/* Adds what the device gained to `totals`. One whose counts fell was made again: it has no rate. */
static void store_device(const struct visit *visit, const struct device_io *io, bool from_zero,
                         uint64_t totals[IO_COUNTERS])
{
    const struct block *disks = &visit->cgroups->disks;
    const struct device *device = find_device(visit->cgroups, io->device);
    uint32_t row = table_add(disks->table, device_key(visit, io->device), visit->group->row,
                             from_zero ? ROW_NEWBORN : ROW_ADDED);

    cell_set_text(disks->table, row, disks->first + CGROUP_DISK_NAME, device->name);
    for (int i = 0; row != NO_ROW && i < IO_COUNTERS; i++) {
        if (device->counted)
            totals[i] += (uint64_t)MAX(io->counters[i] - stored(disks, row, i), 0);
        cell_store(disks->table, row, disks->first + CGROUP_DISK_IO + i, io->counters[i],
                   visit->span);
    }
}

static void store_devices(const struct visit *visit)
{
    const struct cgroups *cgroups = visit->cgroups;
    bool from_zero = group_number(cgroups, visit->group, CGROUP_IO) >= 0 ||
                     cgroups->rows.table->lives[visit->group->row] == ROW_NEWBORN;
    uint64_t totals[IO_COUNTERS];

    for (int i = 0; i < IO_COUNTERS; i++)
        totals[i] = (uint64_t)MAX(group_number(cgroups, visit->group, CGROUP_IO + i), 0);
    ARRAY_EACH(io, &cgroups->io)
        store_device(visit, io, from_zero, totals);
    for (int i = 0; i < IO_COUNTERS; i++)
        visit_store(visit, CGROUP_IO + i, (int64_t)totals[i]);
}

/* Recent kernels count v1's I/O only once a disk has a throttling rule, and list none till then. */
static char *read_bytes(struct visit *visit)
{
    struct cgroups *cgroups = visit->cgroups;
    bool top = !visit->group->parent;
    char *text = top || !cgroups->io_uncounted ? visit_read(visit, FILE_IO_BYTES) : NULL;

    if (top)
        cgroups->io_uncounted = text && !visit->unified && !strchr(text, ':');
    if (cgroups->io_uncounted)
        visit->failure = ACCOUNTING_OFF;
    return cgroups->io_uncounted ? NULL : text;
}

void visit_io(struct visit *visit)
{
    struct cgroups *cgroups = visit->cgroups;
    char *text = read_bytes(visit);

    cgroups->io.count = 0;
    if (text && visit->unified) {
        io_stat_parse(text, &cgroups->io);
    } else if (text) {
        blkio_parse(text, IO_BYTES_READ, &cgroups->io);
        if (!visit->thorough && !bytes_moved(visit))
            return;
        if ((text = visit_read(visit, FILE_IO_OPERATIONS)))
            blkio_parse(text, IO_READS, &cgroups->io);
    }
    if (text) {
        store_devices(visit);
    } else {
        cgroups->io.count = 0;
        block_set_unknown(&cgroups->rows, visit->group->row, FILE_IO_BYTES, visit->failure);
    }
    drop_unlisted(visit);
}
