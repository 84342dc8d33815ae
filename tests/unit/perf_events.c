/* Names of events, their encodings, groups and ratios, and the parser of perf records. */
#include "collectors/perf/record.h"
#include "collectors/perf/tally.h"
#include "unit.h"

static struct perf_event_attr encode(const char *name)
{
    struct hptop_event event;
    char error[256] = "";

    if (!hptop_event_find(name, &event, error, sizeof error))
        fail_msg("%s", error);
    return event.attr;
}

static void check_encoding(const char *name, uint32_t type, uint64_t config)
{
    assert_int_equal(encode(name).type, type);
    assert_int_equal(encode(name).config, config);
}

static void generic_and_raw_events_encode(void **state UNUSED)
{
    check_encoding("CYCLES", PERF_TYPE_HARDWARE, 0);
    check_encoding("L1-misses", PERF_TYPE_HW_CACHE, 0x10000);
    check_encoding("LLC-load-misses", PERF_TYPE_HW_CACHE, 0x10002);
    check_encoding("r1a8:u", PERF_TYPE_RAW, 0x1a8);
    assert_true(encode("r1a8:u").exclude_kernel && !encode("r1a8:u").exclude_user);
    assert_true(encode("kcycles").exclude_user && !encode("kcycles").exclude_kernel);
    assert_false(encode("cycles:uk").exclude_user || encode("cycles:uk").exclude_kernel);
}

/* The numbers are the vendors': event select, unit mask << 8, invert << 23, counter mask << 24. */
static void model_specific_events_encode(void **state UNUSED)
{
#if defined(__x86_64__)
    check_encoding("skl::INST_RETIRED:ANY_P", PERF_TYPE_RAW, 0xc0);
    check_encoding("skl::MEM_LOAD_RETIRED:L3_MISS", PERF_TYPE_RAW, 0x20d1);
    check_encoding("skl::UOPS_ISSUED:ANY:c=1:i=1", PERF_TYPE_RAW, 0x180010e);
    check_encoding("amd64_fam17h_zen2::RETIRED_BRANCH_INSTRUCTIONS", PERF_TYPE_RAW, 0xc2);
    assert_true(encode("skl::INST_RETIRED:ANY_P:u").exclude_kernel);
    assert_false(encode("skl::INST_RETIRED:ANY_P").exclude_kernel);
#elif defined(__aarch64__)
    check_encoding("arm_ac57::INST_RETIRED", PERF_TYPE_RAW, 0x08);
#else
    skip();
#endif
}

static void the_halves_of_a_ratio_share_a_group(void **state UNUSED)
{
    struct error error;
    struct hptop_plan *plan =
        tally_plan("branch-misses:u, cycles:u,kcycles,branches:u,instructions:u,"
                   "cs,faults,CS",
                   &error);
    const struct hptop_event *events = plan->events;

    assert_int_equal(plan->event_count, 7);
    assert_int_equal(events[0].group, events[3].group);
    assert_int_equal(events[1].group, events[4].group);
    assert_int_equal(events[5].group, events[6].group);
    assert_int_not_equal(events[0].group, events[1].group);
    assert_int_not_equal(events[1].group, events[2].group);
    assert_int_equal(plan->ratio_count, 2);
    assert_string_equal(plan->ratios[0].name, "IPC");
    assert_int_equal(plan->ratios[0].divisor, 1);
    assert_string_equal(plan->ratios[1].name, "branch-miss-rate");
    free(plan);
}

static void a_record_cut_short_is_refused(void **state UNUSED)
{
    struct perf_event_attr attr = { .sample_type = RECORD_ALWAYS | PERF_SAMPLE_CALLCHAIN |
                                                   PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
                                    .sample_regs_user = 0x5 };
    struct {
        struct perf_event_header header;
        uint64_t id;
        uint32_t pid, tid;
        uint64_t time, depth, chain[2], abi, registers[2], room, stack[2], copied;
    } sample = { { PERF_RECORD_SAMPLE, 0, sizeof sample },
                 9,
                 10,
                 11,
                 12,
                 2,
                 { 13, 14 },
                 2,
                 { 15, 16 },
                 16,
                 { 17, 18 },
                 8 };
    struct perf_record record;

    assert_true(perf_record_parse(&sample.header, &attr, &record));
    assert_int_equal(perf_record_id(&sample.header), 9);
    assert_true(record.pid == 10 && record.tid == 11 && record.time == 12);
    assert_true(record.depth == 2 && record.chain[1] == 14 && record.registers[1] == 16);
    assert_true(record.stack == sample.stack && record.stack_size == 8);
    while (sample.header.size--)
        assert_false(perf_record_parse(&sample.header, &attr, &record));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(generic_and_raw_events_encode),
        cmocka_unit_test(model_specific_events_encode),
        cmocka_unit_test(the_halves_of_a_ratio_share_a_group),
        cmocka_unit_test(a_record_cut_short_is_refused),
    };

    setenv("LIBPFM_ENCODE_INACTIVE", "1", 1);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
