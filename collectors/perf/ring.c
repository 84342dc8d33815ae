#include "collectors/perf/ring.h"

#include <errno.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/clock.h"
#include "collectors/perf/hotplug.h"

#define LARGEST_RING GIB
#define HOTPLUG_PATIENCE (200 * MILLISECOND)

/* PERF_FORMAT_LOST, which came with Linux 6.0. */
enum { FORMAT_LOST = 1 << 4 };

struct source {
    struct perf_event_attr attr;
    char *filter;
    const struct target *target;
};

struct opened {
    int descriptor, event;
};

struct ring {
    int cpu, owner;
    struct perf_event_mmap_page *page;
    size_t size;
    ARRAY(struct opened) opened;
    uint64_t head, tail;
    struct perf_record next; /* the record at the tail, if its header is not NULL */
    struct buffer joined;    /* holds it if it wraps around */
};

struct perf_rings {
    ARRAY(struct ring *) rings;
    ARRAY(struct source) sources;
    struct map events; /* by the kernel's id */
    size_t size, page_size;
    int poller;
    bool enabled;
    struct cpu_watch cpus;
    int64_t cpus_checked;
    uint64_t lost_reported, lost_closed;
};

static uint64_t read_lost(const struct opened *opened)
{
    struct {
        uint64_t count, lost;
    } reading;

    return read(opened->descriptor, &reading, sizeof reading) == sizeof reading ? reading.lost : 0;
}

struct perf_rings *perf_rings_create(size_t size, struct error *error)
{
    if (size > LARGEST_RING) {
        fail_usage(error, "the largest buffer is 1G for each CPU");
        return NULL;
    }

    struct perf_rings *rings = NEW(struct perf_rings);
    rings->size = rings->page_size = sysconf(_SC_PAGESIZE);
    while (rings->size < size)
        rings->size *= 2;
    rings->poller = epoll_create1(EPOLL_CLOEXEC);
    if (rings->poller >= 0)
        return rings;
    fail_system(error, errno, "cannot create an epoll descriptor");
    free(rings);
    return NULL;
}

void perf_rings_free(struct perf_rings *rings)
{
    if (!rings)
        return;
    for (size_t i = 0; i < rings->rings.count; i++) {
        struct ring *ring = rings->rings.items[i];

        ARRAY_EACH(opened, &ring->opened)
            close(opened->descriptor);
        ARRAY_FREE(&ring->opened);
        munmap(ring->page, rings->page_size + ring->size);
        close(ring->owner);
        buffer_free(&ring->joined);
        free(ring);
    }
    ARRAY_EACH(source, &rings->sources)
        free(source->filter);
    ARRAY_FREE(&rings->rings);
    ARRAY_FREE(&rings->sources);
    map_free(&rings->events);
    cpu_watch_free(&rings->cpus);
    close(rings->poller);
    free(rings);
}

/* A ring belongs to an idle event of hptop's own, so that it outlasts any task or CPU. */
static bool map_ring(struct perf_rings *rings, struct ring *ring, struct error *error)
{
    struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
                                    .config = PERF_COUNT_SW_DUMMY,
                                    .disabled = 1,
                                    .exclude_kernel = 1,
                                    .use_clockid = 1,
                                    .clockid = CLOCK_MONOTONIC,
                                    .watermark = 1 };

    for (;; rings->size /= 2) {
        ring->size = rings->size;
        attr.wakeup_watermark = ring->size / 4;
        ring->owner =
            perf_open(&attr, (struct hptop_place){ getpid(), ring->cpu, false }, -1, error);
        if (ring->owner < 0)
            return false;
        ring->page = mmap(NULL, rings->page_size + ring->size, PROT_READ | PROT_WRITE, MAP_SHARED,
                          ring->owner, 0);
        if (ring->page != MAP_FAILED)
            return true;

        int cause = errno;
        close(ring->owner);
        if (rings->size == rings->page_size || (cause != EPERM && cause != ENOMEM)) {
            fail_system(error, cause, "cannot map a perf buffer");
            return fail_remedy(error, "raise 'ulimit -l' or kernel.perf_event_mlock_kb");
        }
    }
}

static struct ring *ring_of(struct perf_rings *rings, int cpu, struct error *error)
{
    for (size_t i = 0; i < rings->rings.count; i++)
        if (rings->rings.items[i]->cpu == cpu)
            return rings->rings.items[i];

    struct ring *ring = NEW(struct ring);
    ring->cpu = cpu;
    if (!map_ring(rings, ring, error)) {
        free(ring);
        return NULL;
    }
    epoll_ctl(rings->poller, EPOLL_CTL_ADD, ring->owner,
              &(struct epoll_event){ .events = EPOLLIN });
    ARRAY_PUSH(&rings->rings, ring);
    return ring;
}

static bool open_one(struct perf_rings *rings, struct ring *ring, int event,
                     struct hptop_place place, struct error *error)
{
    struct source *source = &rings->sources.items[event];
    int descriptor = perf_open(&source->attr, place, -1, error);
    uint64_t id;

    if (descriptor < 0 && error->number == EINVAL && source->attr.read_format & FORMAT_LOST) {
        source->attr.read_format &= ~(uint64_t)FORMAT_LOST;
        descriptor = perf_open(&source->attr, place, -1, error);
    }
    if (descriptor < 0)
        return false;
    ARRAY_PUSH(&ring->opened, (struct opened){ descriptor, event });
    if (ioctl(descriptor, PERF_EVENT_IOC_SET_OUTPUT, ring->owner) != 0 ||
        ioctl(descriptor, PERF_EVENT_IOC_ID, &id) != 0)
        return fail_system(error, errno, "cannot join an event to its buffer");
    map_put(&rings->events, KEY(id, 0))->number = event;
    if (source->filter && ioctl(descriptor, PERF_EVENT_IOC_SET_FILTER, source->filter) != 0)
        return fail_system(error, errno, "the kernel refuses the filter '%.200s'", source->filter);
    if (rings->enabled)
        ioctl(descriptor, PERF_EVENT_IOC_ENABLE, 0);
    return true;
}

static bool open_on_threads(struct perf_rings *rings, struct ring *ring, int event,
                            const pid_list *threads, struct error *error)
{
    struct source *source = &rings->sources.items[event];

    ARRAY_EACH(tid, threads) {
        source->attr.inherit = !pids_have(&source->target->tids, *tid);
        if (!open_one(rings, ring, event, (struct hptop_place){ *tid, ring->cpu, false }, error) &&
            error->number != ESRCH)
            return false;
    }
    return true;
}

static bool open_on_cpus(struct perf_rings *rings, int event, const cpu_list *cpus,
                         struct error *error)
{
    const struct target *target = rings->sources.items[event].target;
    bool cgroup = target->kind == TARGET_CGROUP;
    int folder = cgroup ? perf_open_cgroup(target, error) : -1;
    bool good = !cgroup || folder >= 0;
    pid_list threads = { 0 };

    if (perf_follows_tasks(target))
        target_list_threads(target, &threads);
    for (size_t i = 0; good && i < cpus->count; i++) {
        struct ring *ring = ring_of(rings, cpus->items[i], error);

        good = ring && (perf_follows_tasks(target)
                            ? open_on_threads(rings, ring, event, &threads, error)
                            : open_one(rings, ring, event,
                                       (struct hptop_place){ folder, ring->cpu, cgroup }, error));
    }
    if (folder >= 0)
        close(folder);
    ARRAY_FREE(&threads);
    return good;
}

static void close_event(struct perf_rings *rings, struct ring *ring, int event)
{
    size_t kept = 0;

    ARRAY_EACH(opened, &ring->opened) {
        if (opened->event != event) {
            ring->opened.items[kept++] = *opened;
            continue;
        }
        rings->lost_closed += read_lost(opened);
        close(opened->descriptor);
    }
    ring->opened.count = kept;
}

int perf_rings_add(struct perf_rings *rings, const struct perf_event_attr *attr, const char *filter,
                   const struct target *target, struct error *error)
{
    struct source source = { *attr, NULL, target };
    int event = (int)rings->sources.count;

    if (attr->sample_type & ~(uint64_t)(RECORD_ALWAYS | RECORD_OPTIONAL)) {
        fail_system(error, EINVAL, "cannot parse samples of type %#llx", attr->sample_type);
        return -1;
    }
    replace_text(&source.filter, filter);
    source.attr.sample_type |= RECORD_ALWAYS;
    source.attr.read_format = FORMAT_LOST;
    source.attr.sample_id_all = source.attr.use_clockid = source.attr.disabled = 1;
    source.attr.clockid = CLOCK_MONOTONIC;
    source.attr.enable_on_exec = target->kind == TARGET_COMMAND;
    ARRAY_PUSH(&rings->sources, source);
    if (!rings->cpus.online.count)
        cpu_watch_look(&rings->cpus, target->host);
    if (open_on_cpus(rings, event, &rings->cpus.online, error))
        return event;
    for (size_t i = 0; i < rings->rings.count; i++)
        close_event(rings, rings->rings.items[i], event);
    free(rings->sources.items[--rings->sources.count].filter);
    return -1;
}

static void switch_events(struct perf_rings *rings, bool on)
{
    rings->enabled = on;
    rings->cpus_checked = clock_read(CLOCK_MONOTONIC);
    for (size_t i = 0; i < rings->rings.count; i++)
        ARRAY_EACH(opened, &rings->rings.items[i]->opened)
            if (!on || !rings->sources.items[opened->event].attr.enable_on_exec)
                ioctl(opened->descriptor, on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

void perf_rings_enable(struct perf_rings *rings)
{
    switch_events(rings, true);
}

void perf_rings_disable(struct perf_rings *rings)
{
    switch_events(rings, false);
}

int perf_rings_descriptor(const struct perf_rings *rings)
{
    return rings->poller;
}

/* Events that follow tasks outlive their CPU, so they are only opened on one that is new. */
static void follow_cpus(struct perf_rings *rings)
{
    struct error ignored;

    cpu_watch_look(&rings->cpus, rings->sources.items[0].target->host);
    ARRAY_EACH(cpu, &rings->cpus.come) {
        struct ring *ring = ring_of(rings, *cpu, &ignored);
        bool is_new = ring && !ring->opened.count;

        for (int event = 0; ring && event < (int)rings->sources.count; event++) {
            if (!is_new && perf_follows_tasks(rings->sources.items[event].target))
                continue;
            close_event(rings, ring, event);
            open_on_cpus(rings, event, &(cpu_list){ cpu, 1, 1 }, &ignored);
        }
    }
}

static const struct perf_event_header *record_at_tail(struct ring *ring)
{
    const char *data = (const char *)ring->page + ring->page->data_offset;
    size_t offset = ring->tail & (ring->size - 1), room = ring->size - offset;
    const struct perf_event_header *header = (const void *)(data + offset);

    if (header->size <= room)
        return header;
    buffer_clear(&ring->joined);
    buffer_add(&ring->joined, header, room);
    buffer_add(&ring->joined, data, header->size - room);
    return (const void *)ring->joined.data;
}

static void load_next(struct perf_rings *rings, struct ring *ring)
{
    while (ring->tail < ring->head) {
        const struct perf_event_header *header = record_at_tail(ring);
        const struct map_entry *known = map_find(&rings->events, KEY(perf_record_id(header), 0));

        if (known && known->number < rings->sources.count &&
            perf_record_parse(header, &rings->sources.items[known->number].attr, &ring->next)) {
            ring->next.event = (int)known->number;
            ring->next.cpu = ring->cpu;
            return;
        }
        ring->tail += MAX(header->size, sizeof *header);
    }
    ring->next.header = NULL;
}

/* The ring with the oldest record. *until is lowered to the time at which another one's turn comes.
 */
static struct ring *oldest_ring(const struct perf_rings *rings, int64_t *until)
{
    struct ring *oldest = NULL;

    for (size_t i = 0; i < rings->rings.count; i++) {
        struct ring *ring = rings->rings.items[i];

        if (!ring->next.header || ring->next.time > *until)
            continue;
        if (oldest)
            *until = MAX(ring->next.time, oldest->next.time);
        if (!oldest || ring->next.time < oldest->next.time)
            oldest = ring;
    }
    return oldest;
}

void perf_rings_drain(struct perf_rings *rings, int64_t until, perf_handler *handle, void *context)
{
    int64_t now = clock_read(CLOCK_MONOTONIC), turn = until;

    if (rings->enabled && rings->sources.count && now - rings->cpus_checked >= HOTPLUG_PATIENCE) {
        follow_cpus(rings);
        rings->cpus_checked = clock_read(CLOCK_MONOTONIC);
    }
    for (size_t i = 0; i < rings->rings.count; i++) {
        struct ring *ring = rings->rings.items[i];

        ring->head = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
        load_next(rings, ring);
    }
    for (struct ring *ring; (ring = oldest_ring(rings, &turn)); turn = until) {
        while (ring->next.header && ring->next.time <= turn) {
            /* Its body is the event's id and then the count. */
            if (ring->next.header->type == PERF_RECORD_LOST)
                rings->lost_reported += ((const uint64_t *)(ring->next.header + 1))[1];
            handle(context, &ring->next);
            ring->tail += ring->next.header->size;
            __atomic_store_n(&ring->page->data_tail, ring->tail, __ATOMIC_RELEASE);
            load_next(rings, ring);
        }
    }
}

/* A ring tells of a loss only with its next record, so the events' own counts can be ahead. */
uint64_t perf_rings_lost(const struct perf_rings *rings)
{
    uint64_t lost = rings->lost_closed;

    for (size_t i = 0; i < rings->rings.count; i++)
        ARRAY_EACH(opened, &rings->rings.items[i]->opened)
            lost += read_lost(opened);
    return MAX(lost, rings->lost_reported);
}
