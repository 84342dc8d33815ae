/* The perf rings, on this process's own page faults. */
#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "collectors/perf/ring.h"
#include "unit.h"

enum { PAGES_TOUCHED = 1000 };

struct watch {
    struct target target;
    struct perf_rings *rings;
    char *memory;
    size_t page_size, touched, seen;
    int64_t latest;
};

static void note_fault(void *context, const struct perf_record *record)
{
    struct watch *watch = context;
    uint64_t offset = record->address - (uintptr_t)watch->memory;

    if (record->header->type != PERF_RECORD_SAMPLE || offset >= PAGES_TOUCHED * watch->page_size)
        return;
    assert_int_equal(offset, watch->seen++ * watch->page_size);
    assert_int_equal(record->tid, getpid());
    assert_true(record->time >= watch->latest && record->depth > 0);
    watch->latest = record->time;
}

static void begin(struct watch *watch, size_t ring_size)
{
    struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
                                    .config = PERF_COUNT_SW_PAGE_FAULTS,
                                    .sample_period = 1,
                                    .sample_type = PERF_SAMPLE_ADDR | PERF_SAMPLE_CALLCHAIN,
                                    .exclude_kernel = 1 };
    struct error error;

    *watch = (struct watch){ .page_size = sysconf(_SC_PAGESIZE) };
    assert_true(target_init(&watch->target, TARGET_TASKS, &error));
    ARRAY_PUSH(&watch->target.pids, getpid());
    watch->rings = perf_rings_create(ring_size, &error);
    if (perf_rings_add(watch->rings, &attr, NULL, &watch->target, &error) != 0) {
        perf_rings_free(watch->rings);
        target_free(&watch->target);
        print_message("%s\n", error.message);
        assert_true(error.number == EACCES || error.number == EPERM);
        skip();
    }
    watch->memory = mmap(NULL, PAGES_TOUCHED * watch->page_size, PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(watch->memory, PAGES_TOUCHED * watch->page_size, MADV_NOHUGEPAGE);
    perf_rings_enable(watch->rings);
}

static void touch_and_drain(struct watch *watch, size_t pages)
{
    while (pages--)
        ((volatile char *)watch->memory)[watch->touched++ * watch->page_size] = 1;
    perf_rings_drain(watch->rings, INT64_MAX, note_fault, watch);
}

static void finish(struct watch *watch)
{
    perf_rings_free(watch->rings);
    munmap(watch->memory, PAGES_TOUCHED * watch->page_size);
    target_free(&watch->target);
}

static void every_record_arrives_in_order_across_wraps(void **state UNUSED)
{
    struct watch watch;

    begin(&watch, 32 * 1024);
    while (watch.touched < PAGES_TOUCHED)
        touch_and_drain(&watch, 10);
    assert_int_equal(watch.seen, PAGES_TOUCHED);
    assert_int_equal(perf_rings_lost(watch.rings), 0);
    finish(&watch);
}

static void count_fault(void *context, const struct perf_record *record)
{
    *(size_t *)context += record->header->type == PERF_RECORD_SAMPLE;
}

static void a_full_ring_counts_its_losses(void **state UNUSED)
{
    struct watch watch;
    size_t seen = 0;

    begin(&watch, 1);
    for (size_t page = 0; page < PAGES_TOUCHED; page++) {
        ((volatile char *)watch.memory)[page * watch.page_size] = 1;
        if (page >= PAGES_TOUCHED - 2)
            perf_rings_drain(watch.rings, INT64_MAX, count_fault, &seen);
    }
    assert_true(seen + perf_rings_lost(watch.rings) >= PAGES_TOUCHED);
    assert_in_range(seen, 1, PAGES_TOUCHED - 1);
    finish(&watch);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_record_arrives_in_order_across_wraps),
        cmocka_unit_test(a_full_ring_counts_its_losses),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
