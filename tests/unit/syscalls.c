/* The analysis of system calls, in the cases that a real workload cannot pin down. */
#include "unit.h"

#include <fcntl.h>
#include <string.h>
#include <sys/syscall.h>

#include "analysis/syscall_summary.h"
#include "base/quantity.h"

static void make_call(struct syscall_log *log, pid_t tid, int64_t entered, int64_t duration)
{
    struct traced_thread *thread = threads_at(&log->threads, tid, tid, entered);

    log_enter(thread, &(struct call){ .slot = SYS_read, .entered = entered });
    log_return(log, thread, SYS_read, entered + duration, 0);
}

static void close_log(struct syscall_log *log)
{
    free((void *)log->table);
    log_free(log);
}

TEST(standard_error_is_what_perf_calls_stddev)
{
    struct tally tally = { 0 };

    tally_add(&tally, 1 * MILLISECOND, false);
    assert_false(value_known(tally_standard_error(&tally)));
    tally_add(&tally, 2 * MILLISECOND, false);
    tally_add(&tally, 3 * MILLISECOND, false);
    assert_float_equal(tally_standard_error(&tally).number, 28.87, 0.005);
    histogram_free(&tally.times);
}

TEST(a_call_that_spans_a_loss_counts_without_a_duration)
{
    struct syscall_log log = { .table = syscall_table_create() };

    log_gap(&log, 50);
    make_call(&log, 7, 10, 1000);
    make_call(&log, 7, 2000, 30);

    const struct tally *tally = threads_find(&log.threads, 7)->tallies.items;
    assert_int_equal(tally->calls, 2);
    assert_int_equal(tally->times.total, 30);
    close_log(&log);
}

TEST(a_tid_that_is_used_again_gets_new_rows)
{
    struct syscall_log log = { .table = syscall_table_create() };

    make_call(&log, 7, SECOND, 1);
    log_exit(&log, threads_find(&log.threads, 7), 2 * SECOND);
    make_call(&log, 7, MINUTE, 1);
    assert_int_equal(log.threads.all.count, 2);
    assert_int_equal(thread_events(threads_find(&log.threads, 7)), 1);
    close_log(&log);
}

TEST(memory_stays_bounded_and_no_call_is_dropped)
{
    enum { THREADS = 2 * MOST_TALLIES, BUSY = 5, LIVING = 6 };
    struct syscall_log log = { .table = syscall_table_create() };
    uint64_t events = 0;

    make_call(&log, BUSY, 1, 1);
    for (pid_t tid = 1; tid <= THREADS; tid++) {
        make_call(&log, tid, 1, 1);
        if (tid != LIVING)
            log_exit(&log, threads_find(&log.threads, tid), 2);
        threads_sweep(&log.threads);
        assert_in_range(log.threads.all.count, 1, MOST_TALLIES / 2 + 2);
    }
    ARRAY_EACH(thread, &log.threads.all)
        events += thread_events(*thread);
    assert_int_equal(events, THREADS + 1);
    assert_non_null(threads_find(&log.threads, BUSY));
    assert_non_null(threads_find(&log.threads, LIVING));
    close_log(&log);
}

static void expect_arguments(const char *name, struct call call, const char *expected)
{
    struct syscall syscall = { .signature = syscall_signature(name, call.slot >= CALLS_PER_ABI) };
    struct buffer text = { 0 };

    syscall_format_arguments(&text, &syscall, &call, &(struct call_texts){ 0 });
    assert_string_equal(buffer_text(&text), expected);
    buffer_free(&text);
}

TEST(arguments_keep_what_has_no_name)
{
    expect_arguments("open",
                     (struct call){ .arguments = { 0x10, O_RDWR | O_SYNC | 1 << 30, 0777 } },
                     "path: 0x10, flags: O_RDWR|O_SYNC|0x40000000");
    expect_arguments("kill", (struct call){ .arguments = { UINT32_MAX, 9 } },
                     "pid: -1, signal: SIGKILL");
    expect_arguments("lseek", (struct call){ CALLS_PER_ABI, 0, { 3, UINT32_MAX - 1, 2 } },
                     "fd: 3, offset: -2, whence: SEEK_END");
    expect_arguments("mmap", (struct call){ CALLS_PER_ABI, 0, { 0x100, 1 } }, "arguments: 0x100");
    expect_arguments("novel", (struct call){ .arguments = { 1 } },
                     "arg0: 0x1, arg1: 0, arg2: 0, arg3: 0, arg4: 0, arg5: 0");
}

TEST(every_number_has_a_name)
{
    struct syscall_table *table = syscall_table_create();

    assert_string_equal(table->calls[syscall_slot(SYS_openat, false)].name, "openat");
    assert_string_equal(table->calls[syscall_slot(1000, false)].name, "syscall_1000");
    assert_string_equal(table->calls[syscall_slot(1000, true)].name, "syscall32_1000");
    assert_string_equal(table->calls[syscall_slot(-1, false)].name, "syscall_invalid");
    free(table);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(standard_error_is_what_perf_calls_stddev),
        cmocka_unit_test(a_call_that_spans_a_loss_counts_without_a_duration),
        cmocka_unit_test(a_tid_that_is_used_again_gets_new_rows),
        cmocka_unit_test(memory_stays_bounded_and_no_call_is_dropped),
        cmocka_unit_test(arguments_keep_what_has_no_name),
        cmocka_unit_test(every_number_has_a_name),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
