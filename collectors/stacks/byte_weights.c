/* The weights that count bytes. What is given back comes off the stack that took it. */
#include <string.h>
#include <sys/syscall.h>

#include "collectors/stacks/weights.h"

enum { WITH_STACKS, WITHOUT_STACKS };
enum { SECTOR = 512, HIGHEST_ERRNO = 4095, HIGHEST_ORDER = 20, MINOR_BITS = 20 };

/* Finds two fields, the second of which may be NULL, for the event of that number. */
static bool find_fields(struct weigher *weigher, int event, const char *name, const char *first,
                        const char *second, struct error *error)
{
    struct tep_event *format = tracing_event_format(weigher->tracing, name, error);
    const char *wanted[] = { first, second };

    for (int i = 0; format && i < 2 && wanted[i]; i++)
        if (!(weigher->fields[2 * event + i] = trace_field_find(format, wanted[i])).size)
            return fail(error, "this kernel's %s has no field '%s'", name, wanted[i]);
    return format;
}

static int64_t field(const struct weigher *weigher, const struct perf_record *record, int index)
{
    return trace_field_number(weigher->fields[2 * record->event + index], record->raw,
                              record->raw_size);
}

/* Pages are freed by anyone, such as reclaim, so that is watched on the whole machine. */
static bool open_mem(struct weigher *weigher, struct error *error)
{
    struct perf_event_attr taking, freeing;

    return weigher_tracepoint(weigher, "kmem:mm_page_alloc", &taking, error) &&
           weigher_tracepoint(weigher, "kmem:mm_page_free", &freeing, error) &&
           find_fields(weigher, WITH_STACKS, "kmem:mm_page_alloc", "pfn", "order", error) &&
           find_fields(weigher, WITHOUT_STACKS, "kmem:mm_page_free", "pfn", "order", error) &&
           weigher_add_stacks(weigher, taking, NULL, error) &&
           target_init(&weigher->machine, TARGET_MACHINE, error) &&
           perf_rings_add(weigher->rings, &freeing, NULL, &weigher->machine, error) >= 0;
}

/* Each page is remembered alone, as a large allocation can be freed in pieces. */
static void take_mem(struct weigher *weigher, const struct perf_record *record)
{
    int64_t first = field(weigher, record, 0), order = field(weigher, record, 1);
    int64_t page_size = weigher->target->host->page_size;

    if (first < 0 || order < 0 || order > HIGHEST_ORDER)
        return;

    uint32_t stack = record->event == WITH_STACKS ? weigher_stack(weigher, record) : UNASSIGNED;
    for (int64_t page = first; page < first + (INT64_C(1) << order); page++) {
        const struct map_entry *held = map_find(&weigher->remembered, KEY(page, 0));

        if (held)
            tracker_release(&weigher->tracker, held->number, page_size);
        if (stack != UNASSIGNED)
            map_put(&weigher->remembered, KEY(page, 0))->number = stack;
        else if (held)
            map_remove(&weigher->remembered, KEY(page, 0));
    }
    if (stack != UNASSIGNED)
        walk_count(&weigher->tracker, stack, page_size << order);
}

const struct weight mem_weight = {
    .name = "mem", .unit = PROFILE_BYTES, .open = open_mem, .take = take_mem
};

static bool open_heap(struct weigher *weigher, struct error *error)
{
    struct perf_event_attr leaving, entering;

    if (!weigher_tracepoint(weigher, "raw_syscalls:sys_exit", &leaving, error) ||
        !weigher_tracepoint(weigher, "raw_syscalls:sys_enter", &entering, error) ||
        !find_fields(weigher, WITH_STACKS, "raw_syscalls:sys_exit", "id", "ret", error) ||
        !find_fields(weigher, WITHOUT_STACKS, "raw_syscalls:sys_enter", "args", NULL, error))
        return false;
    leaving.exclude_callchain_kernel = 1;

    char *filter = format_text("id == %d || id == %d || id == %d || id == %d", SYS_brk, SYS_mmap,
                               SYS_munmap, SYS_mremap);
    bool good = weigher_add_stacks(weigher, leaving, filter, error) &&
                perf_rings_add(weigher->rings, &entering, filter, weigher->target, error) >= 0;
    free(filter);
    return good;
}

static uint64_t whole_pages(const struct weigher *weigher, uint64_t size)
{
    uint64_t page_size = weigher->target->host->page_size;

    return (size + page_size - 1) & ~(page_size - 1);
}

static void grow(struct weigher *weigher, const struct perf_record *record,
                 struct tracked_process *process, uint64_t start, uint64_t end)
{
    if (start >= end)
        return;

    uint32_t stack = weigher_stack(weigher, record);
    ranges_put(&process->grown, (struct range){ start, end, stack }, tracker_release,
               &weigher->tracker);
    walk_count(&weigher->tracker, stack, (int64_t)(end - start));
}

/* What is moved becomes the mover's, but only as far as it was counted before. */
static void remap(struct weigher *weigher, const struct perf_record *record,
                  struct tracked_process *process, const uint64_t *arguments, uint64_t result)
{
    uint64_t old_size = whole_pages(weigher, arguments[1]),
             size = whole_pages(weigher, arguments[2]);
    int64_t before = weigher->profile.total;

    ranges_erase(&process->grown, arguments[0], arguments[0] + old_size, tracker_release,
                 &weigher->tracker);
    grow(weigher, record, process, result + old_size - (before - weigher->profile.total),
         result + size);
}

static void finish_call(struct weigher *weigher, const struct perf_record *record,
                        const uint64_t *arguments)
{
    struct tracked_process *process = tracker_process(&weigher->tracker, record->pid, record->tid);
    int64_t call = field(weigher, record, 0);
    uint64_t result = field(weigher, record, 1), size = whole_pages(weigher, arguments[1]);

    if (result >= (uint64_t)-HIGHEST_ERRNO)
        return;
    if (call == SYS_mmap) {
        grow(weigher, record, process, result, result + size);
    } else if (call == SYS_munmap) {
        ranges_erase(&process->grown, arguments[0], arguments[0] + size, tracker_release,
                     &weigher->tracker);
    } else if (call == SYS_mremap) {
        remap(weigher, record, process, arguments, result);
    } else {
        uint64_t top = whole_pages(weigher, result);

        ranges_erase(&process->grown, top, process->program_break, tracker_release,
                     &weigher->tracker);
        grow(weigher, record, process, process->program_break ? process->program_break : top, top);
        process->program_break = top;
    }
}

static void take_heap(struct weigher *weigher, const struct perf_record *record)
{
    struct tracked_thread *thread = tracker_thread(&weigher->tracker, record->pid, record->tid);
    size_t offset = weigher->fields[2 * WITHOUT_STACKS].offset;
    bool entered = thread->in_call;

    thread->in_call =
        record->event == WITHOUT_STACKS && offset + sizeof thread->arguments <= record->raw_size;
    if (thread->in_call)
        memcpy(thread->arguments, (const char *)record->raw + offset, sizeof thread->arguments);
    else if (entered && record->registers_abi != PERF_SAMPLE_REGS_ABI_32)
        finish_call(weigher, record, thread->arguments);
}

const struct weight heap_weight = {
    .name = "heap", .unit = PROFILE_BYTES, .open = open_heap, .take = take_heap
};

static bool open_block(struct weigher *weigher, struct error *error)
{
    struct perf_event_attr queueing, remapping;

    return weigher_tracepoint(weigher, "block:block_bio_queue", &queueing, error) &&
           weigher_tracepoint(weigher, "block:block_bio_remap", &remapping, error) &&
           find_fields(weigher, WITH_STACKS, "block:block_bio_queue", "nr_sector", "rwbs", error) &&
           find_fields(weigher, WITHOUT_STACKS, "block:block_bio_remap", "old_dev", NULL, error) &&
           weigher_add_stacks(weigher, queueing, NULL, error) &&
           perf_rings_add(weigher->rings, &remapping, NULL, weigher->target, error) >= 0;
}

static bool is_stacked(struct weigher *weigher, uint32_t device)
{
    const struct map_entry *known = map_find(&weigher->remembered, KEY(device, 0));
    unsigned major = device >> MINOR_BITS, minor = device & ((1U << MINOR_BITS) - 1);

    if (known)
        return known->number;

    bool stacked = host_has(weigher->target->host, "/sys/dev/block/%u:%u/dm", major, minor) ||
                   host_has(weigher->target->host, "/sys/dev/block/%u:%u/md", major, minor);
    map_put(&weigher->remembered, KEY(device, 0))->number = stacked;
    return stacked;
}

/* A request that a stacked device passes down is queued again, and was counted the first time. */
static void take_block(struct weigher *weigher, const struct perf_record *record)
{
    struct tracked_thread *thread = tracker_thread(&weigher->tracker, record->pid, record->tid);
    size_t length;

    if (record->event == WITHOUT_STACKS) {
        thread->remapped |= is_stacked(weigher, (uint32_t)field(weigher, record, 0));
        return;
    }

    const char *kind = trace_field_text(weigher->fields[1], record->raw, record->raw_size, &length);
    int64_t sectors = field(weigher, record, 0);
    if (!thread->remapped && sectors > 0 &&
        (memchr(kind, 'R', length) || memchr(kind, 'W', length)))
        walk_count(&weigher->tracker, weigher_stack(weigher, record), sectors * SECTOR);
    thread->remapped = false;
}

const struct weight block_weight = {
    .name = "block", .unit = PROFILE_BYTES, .open = open_block, .take = take_block
};
