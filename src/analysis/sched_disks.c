#include "analysis/sched_disks.h"

enum { MOST_DISKS = 4096, GENERATION = 1 << 16, SECTOR_SIZE = 512 };

struct pending {
    void *owner;
    int64_t time;
    uint64_t sectors;
};

static bool take(struct map generations[2], struct key key, struct pending *pending)
{
    for (int age = 0; age < 2; age++) {
        struct pending *found = map_get(&generations[age], key);

        if (found) {
            *pending = *found;
            free(found);
            map_remove(&generations[age], key);
            return true;
        }
    }
    return false;
}

static void keep(struct map generations[2], struct key key, struct pending pending)
{
    if (generations[0].count >= GENERATION) {
        map_free_pointers(&generations[1]);
        generations[1] = generations[0];
        generations[0] = (struct map){ 0 };
    }

    struct map_entry *entry = map_put(&generations[0], key);
    if (!entry->pointer)
        entry->pointer = NEW(struct pending);
    *(struct pending *)entry->pointer = pending;
}

static struct key place_of(const struct event *event, uint64_t offset)
{
    return KEY((uint64_t)event->block.sector + offset, event->block.device);
}

/* NULL beyond the limit. */
static struct sched_disk *disk_of(struct sched_disks *disks, int64_t device)
{
    struct sched_disk *disk = map_get(&disks->disks, KEY(device, 0));

    if (disk || disks->disks.count >= MOST_DISKS)
        return disk;
    disk = NEW(struct sched_disk);
    disk->device = device;
    map_put(&disks->disks, KEY(device, 0))->pointer = disk;
    return disk;
}

void disks_queue(struct sched_disks *disks, const struct event *event, void *owner)
{
    if (event->block.sectors > 0)
        keep(disks->queued, place_of(event, 0),
             (struct pending){ owner, event->time, (uint64_t)event->block.sectors });
}

static void split(struct sched_disks *disks, const struct event *event)
{
    uint64_t head = (uint64_t)event->block.sectors;
    struct pending whole;

    if (!head || !take(disks->queued, place_of(event, 0), &whole))
        return;
    keep(disks->queued, place_of(event, 0),
         (struct pending){ whole.owner, whole.time, MIN(head, whole.sectors) });
    if (head < whole.sectors)
        keep(disks->queued, place_of(event, head),
             (struct pending){ whole.owner, whole.time, whole.sectors - head });
}

/* A request is a run of what was queued, merged; each owner's stretch of it counts as one. */
static void credit_owners(struct sched_disks *disks, const struct event *event)
{
    uint64_t size = (uint64_t)event->block.sectors, offset = 0;
    struct pending run = { 0 };

    for (bool more = true; more;) {
        struct pending part = { 0 };

        more = offset < size && take(disks->queued, place_of(event, offset), &part);
        if (run.owner && part.owner != run.owner) {
            disks->done(run.owner, event->other == 'W', run.sectors * SECTOR_SIZE,
                        MAX(event->time - run.time, 0));
            run = (struct pending){ 0 };
        }
        part.sectors = MIN(part.sectors, size - offset);
        run = (struct pending){ part.owner, run.owner ? MIN(run.time, part.time) : part.time,
                                run.sectors + part.sectors };
        offset += part.sectors;
    }
}

static void complete(struct sched_disks *disks, const struct event *event)
{
    struct sched_disk *disk = disk_of(disks, event->block.device);
    struct pending request;

    if (take(disks->issued, place_of(event, 0), &request) && disk) {
        histogram_add(&disk->latency, (uint64_t)MAX(event->time - request.time, 0));
        disk->bytes += request.sectors * SECTOR_SIZE;
    }
    credit_owners(disks, event);
}

static void name_disk(struct sched_disks *disks, const struct event *event)
{
    struct sched_disk *disk = disk_of(disks, event->block.device);

    if (disk && event->length) {
        free(disk->name);
        disk->name = copy_bytes(event->text, event->length);
    }
}

void disks_feed(struct sched_disks *disks, const struct event *event)
{
    switch (event->type) {
    case EVENT_IO_ISSUE:
        keep(disks->issued, place_of(event, 0),
             (struct pending){ NULL, event->time, (uint64_t)event->block.sectors });
        break;
    case EVENT_IO_SPLIT:
        split(disks, event);
        break;
    case EVENT_IO_COMPLETE:
        complete(disks, event);
        break;
    case EVENT_DISK:
        name_disk(disks, event);
        break;
    case EVENT_LOST:
        /* A request whose completion was lost must not be matched with a later one. */
        for (int age = 0; age < 2; age++) {
            map_free_pointers(&disks->issued[age]);
            map_free_pointers(&disks->queued[age]);
        }
        break;
    default:
        break;
    }
}

void disks_free(struct sched_disks *disks)
{
    disks_feed(disks, &(struct event){ .type = EVENT_LOST });
    MAP_EACH(entry, &disks->disks) {
        struct sched_disk *disk = entry->pointer;

        histogram_free(&disk->latency);
        free(disk->name);
    }
    map_free_pointers(&disks->disks);
}
