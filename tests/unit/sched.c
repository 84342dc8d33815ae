/* Streams that a kernel makes only by chance, with answers that are exact. */
#include "unit.h"

#include <math.h>
#include <string.h>

#include "analysis/sched.h"
#include "store/events.h"

enum { ANY = -2, A = 10, B = 20, OUTSIDER = 30 };

#define FEED(analysis, at, kind, ...) \
    sched_feed(analysis, &(struct event){ .time = (at), .type = (kind), __VA_ARGS__ })
#define SWITCH(analysis, at, on, from, left, to) \
    FEED(analysis, at, EVENT_SWITCH, .cpu = (on), .tid = (from), .other = (to), \
         .switched = { (left), 120, 120 })

static void admit(struct sched *analysis, pid_t tid, enum phase phase)
{
    FEED(analysis, 0, EVENT_TASK, .tid = NO_TASK, .other = tid, .task = { tid, true, phase });
}

/* A and B are the target, and sleep. */
static struct sched *begin(struct sched_setup setup)
{
    struct sched *analysis = sched_create(&setup);

    FEED(analysis, 0, EVENT_START, .tid = NO_TASK, .other = 4096, .start = { 0, -1, -1 });
    admit(analysis, A, PHASE_SLEEPING);
    admit(analysis, B, PHASE_SLEEPING);
    return analysis;
}

static sheet_list finish(struct sched *analysis, int64_t time)
{
    sheet_list sheets = { 0 };

    FEED(analysis, time, EVENT_END, .tid = NO_TASK);
    sched_report(analysis, &(struct sched_layout){ .tables = ~0U }, &sheets);
    sched_free(analysis);
    return sheets;
}

/* Times come back in nanoseconds, and unknown as -1. */
static int64_t cell(const struct sheet *sheet, size_t row, const char *name)
{
    size_t column = 0;

    while (strcmp(sheet->columns.items[column].name, name) != 0)
        column++;

    struct value value = sheet_cell(sheet, row, column);
    double scale = sheet->columns.items[column].unit == SECONDS ? NANO : 1;
    return value_known(value) ? llround(value.number / scale) : -1;
}

static int64_t total(const sheet_list *sheets, enum sched_table table, pid_t tid, pid_t by,
                     const char *name)
{
    const struct sheet *sheet = sheets->items[table];
    int64_t sum = 0;

    for (size_t row = 0; row < sheet_rows(sheet); row++)
        if ((tid == ANY || cell(sheet, row, "tid") == tid) &&
            (by == ANY || cell(sheet, row, "by_tid") == by))
            sum += cell(sheet, row, name);
    return sum;
}

static int64_t of_thread(const sheet_list *sheets, pid_t tid, const char *name)
{
    return total(sheets, SCHED_THREADS, tid, ANY, name);
}

TEST(a_wait_is_put_down_to_whoever_held_each_cpu)
{
    struct sched *analysis = begin((struct sched_setup){ 0 });

    FEED(analysis, 100, EVENT_WAKE, .tid = OUTSIDER, .other = A);
    SWITCH(analysis, 130, 0, OUTSIDER, PHASE_SLEEPING, OUTSIDER + 1);
    FEED(analysis, 150, EVENT_MIGRATE, .cpu = 1, .tid = OUTSIDER + 2, .other = A, .place.cpu = 1);
    SWITCH(analysis, 155, 1, OUTSIDER + 2, PHASE_PREEMPTED, A);

    sheet_list sheets = finish(analysis, 200);
    assert_int_equal(total(&sheets, SCHED_PREEMPTORS, A, OUTSIDER, "time"), 30);
    assert_int_equal(total(&sheets, SCHED_PREEMPTORS, A, OUTSIDER + 1, "time"), 20);
    assert_int_equal(total(&sheets, SCHED_PREEMPTORS, A, OUTSIDER + 2, "time"), 5);
    assert_int_equal(total(&sheets, SCHED_WAKEUPS, A, OUTSIDER, "wake_latency"), 55);
    assert_int_equal(of_thread(&sheets, A, "cpu_time"), 45);
    assert_int_equal(of_thread(&sheets, A, "preempting"), 1);
    assert_int_equal(of_thread(&sheets, B, "sleep_time"), 200);
    sheets_free(&sheets);
}

TEST(a_wake_up_can_come_before_the_sleep)
{
    struct sched *analysis = begin((struct sched_setup){ 0 });

    FEED(analysis, 98, EVENT_KMALLOC, .tid = A);
    FEED(analysis, 99, EVENT_WAKE, .cpu = 1, .tid = B, .other = A);
    SWITCH(analysis, 100, 0, A, PHASE_SLEEPING, 0);
    SWITCH(analysis, 107, 0, 0, PHASE_PREEMPTED, A);

    sheet_list sheets = finish(analysis, 200);
    assert_int_equal(total(&sheets, SCHED_WAKEUPS, A, B, "wake_latency"), 7);
    assert_int_equal(of_thread(&sheets, A, "cpu_time"), 193);
    assert_int_equal(of_thread(&sheets, A, "sleep_time"), 0);
    sheets_free(&sheets);
}

TEST(time_across_a_loss_is_unknown)
{
    struct sched *analysis = begin((struct sched_setup){ .interval = 1000 });

    FEED(analysis, 10, EVENT_WAKE, .tid = B, .other = A);
    FEED(analysis, 20, EVENT_LOST, .tid = NO_TASK, .lost = { 7, 90 });
    SWITCH(analysis, 100, 0, B, PHASE_SLEEPING, A);

    sheet_list sheets = finish(analysis, 100);
    assert_int_equal(of_thread(&sheets, A, "wakeups"), 0);
    assert_int_equal(of_thread(&sheets, A, "unknown_time"), 90);
    assert_int_equal(of_thread(&sheets, B, "cpu_time"), 30);
    assert_int_equal(of_thread(&sheets, B, "mem_held"), -1);
    assert_int_equal(cell(sheets.items[sheets.count - 1], 0, "mem_growth"), -1);
    assert_int_equal(total(&sheets, SCHED_SUMMARY, ANY, ANY, "lost_events"), 7);
    sheets_free(&sheets);
}

TEST(a_nested_interrupt_counts_once)
{
    struct sched *analysis = begin((struct sched_setup){ 0 });

    FEED(analysis, 10, EVENT_IRQ_ENTER, .tid = A, .irq = { 3, IRQ_SOFT });
    FEED(analysis, 20, EVENT_IRQ_ENTER, .tid = A, .irq = { 3, IRQ_HARD });
    FEED(analysis, 25, EVENT_IRQ_EXIT, .tid = A, .irq = { 3, IRQ_HARD });
    FEED(analysis, 40, EVENT_IRQ_EXIT, .tid = A, .irq = { 3, IRQ_SOFT });

    sheet_list sheets = finish(analysis, 100);
    assert_int_equal(cell(sheets.items[SCHED_IRQS], 0, "total"), 25);
    assert_int_equal(cell(sheets.items[SCHED_IRQS], 1, "total"), 5);
    assert_int_equal(of_thread(&sheets, A, "irq_time"), 30);
    sheets_free(&sheets);
}

TEST(requests_are_split_and_merged_on_their_way)
{
    struct sched *analysis = begin((struct sched_setup){ 0 });

    FEED(analysis, 10, EVENT_IO_QUEUE, .tid = A, .other = 'W', .block = { 1, 0, 24 });
    FEED(analysis, 11, EVENT_IO_SPLIT, .tid = A, .other = 'W', .block = { 1, 0, 16 });
    FEED(analysis, 12, EVENT_IO_QUEUE, .cpu = 1, .tid = B, .other = 'W', .block = { 1, 24, 8 });
    FEED(analysis, 50, EVENT_IO_COMPLETE, .tid = A, .other = 'W', .block = { 1, 16, 16 });
    FEED(analysis, 60, EVENT_IO_COMPLETE, .tid = A, .other = 'W', .block = { 1, 0, 16 });

    sheet_list sheets = finish(analysis, 100);
    assert_int_equal(of_thread(&sheets, A, "write_bytes"), 24 * 512);
    assert_int_equal(of_thread(&sheets, A, "write_wait"), 40 + 50);
    assert_int_equal(of_thread(&sheets, B, "write_bytes"), 8 * 512);
    sheets_free(&sheets);
}

TEST(a_large_page_can_be_freed_in_parts_by_anybody)
{
    struct sched *analysis = begin((struct sched_setup){ 0 });

    FEED(analysis, 1, EVENT_PAGE_ALLOC, .tid = A, .page = { 1024, 10, true });
    FEED(analysis, 2, EVENT_PAGE_CACHE, .tid = A, .page = { 1024, 1 });
    FEED(analysis, 3, EVENT_PAGE_FREE, .cpu = 1, .tid = OUTSIDER, .page = { 1536, 2 });

    sheet_list sheets = finish(analysis, 100);
    assert_int_equal(of_thread(&sheets, A, "mem_user"), 1018 * 4096);
    assert_int_equal(of_thread(&sheets, A, "mem_cache"), 2 * 4096);
    sheets_free(&sheets);
}

TEST(threads_beyond_the_limit_are_summed_and_lists_end)
{
    enum { CHILDREN = MOST_LISTED + 5 };
    struct sched *analysis = begin((struct sched_setup){ 0 });

    for (int64_t i = 0; i < CHILDREN; i++) {
        FEED(analysis, 10 * i, EVENT_FORK, .tid = A, .other = 100, .fork = { 100, true });
        SWITCH(analysis, 10 * i, 0, A, PHASE_SLEEPING, 100);
        SWITCH(analysis, 10 * i + 3, 0, 100, PHASE_DEAD, A);
    }
    assert_int_equal(sched_summarize(analysis).unlisted, 5);

    sheet_list sheets = finish(analysis, 0);
    assert_int_equal(sheet_rows(sheets.items[SCHED_THREADS]), MOST_ACCOUNTS + 1);
    assert_int_equal(of_thread(&sheets, 100, "cpu_time") + of_thread(&sheets, NO_TASK, "cpu_time"),
                     3 * CHILDREN);
    sheets_free(&sheets);
}

static struct event random_event(uint64_t *seed, int64_t time)
{
    static const enum event_type types[] = { EVENT_SWITCH, EVENT_SWITCH,  EVENT_WAKE,
                                             EVENT_WAKE,   EVENT_MIGRATE, EVENT_CPU };
    static const pid_t tids[] = { 0, A, B, OUTSIDER };
    struct event event = { time, .type = types[random_below(seed, COUNT_OF(types))] };

    event.cpu = (int)random_below(seed, 3);
    event.tid = tids[random_below(seed, COUNT_OF(tids))];
    event.other = tids[random_below(seed, COUNT_OF(tids))];
    event.values[0] = (int64_t)random_below(seed, PHASE_DEAD);
    if (!random_below(seed, 50)) {
        event.type = EVENT_LOST;
        event.lost.until = time + 20;
    }
    return event;
}

TEST(whatever_is_saved_each_nanosecond_counts_once)
{
    static const char *const phases[] = { "cpu_time",   "preempted_time",       "wake_time",
                                          "sleep_time", "uninterruptible_time", "unknown_time" };

    for (uint64_t round = 0; round < 50; round++) {
        struct sched *analysis =
            begin((struct sched_setup){ .list_wakeups = true, .interval = round % 2 ? 170 : 0 });
        struct event_batch batch = { 0 };
        uint64_t seed = round;
        int64_t time = 0, sum = 0;

        for (int i = 0; i < 300; i++) {
            struct event event = random_event(&seed, time += (int64_t)random_below(&seed, 30));

            event_batch_add(&batch, &event);
        }
        assert_true(event_batch_read(bytes_of(batch.bytes.data, batch.bytes.length),
                                     (struct event_sink){ sched_feed, analysis }));
        assert_int_equal(sched_summarize(analysis).events, 300);

        sheet_list sheets = finish(analysis, time);
        for (size_t i = 0; i < COUNT_OF(phases); i++)
            sum += of_thread(&sheets, A, phases[i]);
        assert_int_equal(sum, time);
        if (round % 2)
            assert_int_equal(total(&sheets, SCHED_TIMELINE, A, ANY, "cpu_time"),
                             of_thread(&sheets, A, "cpu_time"));
        sheets_free(&sheets);
        buffer_free(&batch.bytes);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_wait_is_put_down_to_whoever_held_each_cpu),
        cmocka_unit_test(a_wake_up_can_come_before_the_sleep),
        cmocka_unit_test(time_across_a_loss_is_unknown),
        cmocka_unit_test(a_nested_interrupt_counts_once),
        cmocka_unit_test(requests_are_split_and_merged_on_their_way),
        cmocka_unit_test(a_large_page_can_be_freed_in_parts_by_anybody),
        cmocka_unit_test(threads_beyond_the_limit_are_summed_and_lists_end),
        cmocka_unit_test(whatever_is_saved_each_nanosecond_counts_once),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
