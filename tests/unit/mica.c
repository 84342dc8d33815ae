/* The analyses of mica against plain, slow versions of their definitions, on random streams. */
#include "unit.h"

#include <string.h>

#include "analysis/mica/analyser.h"
#include "analysis/mica/reuse.h"
#include "base/memory.h"

enum { LENGTH = 20000, BLOCKS = 700, SITES = 6, ORDERS = 13 };

TEST(reuse_distance_is_depth_in_an_lru_stack)
{
    uint64_t seed = 1, stack[BLOCKS], depth = 0;
    struct reuse reuse = { 0 };

    for (int i = 0; i < LENGTH; i++) {
        uint64_t block = random_below(&seed, 1 + random_below(&seed, BLOCKS)), place = 0;

        while (place < depth && stack[place] != block)
            place++;
        assert_int_equal(reuse_touch(&reuse, block), place < depth ? place : REUSE_COLD);
        depth += place == depth;
        memmove(stack + 1, stack, place * sizeof *stack);
        stack[0] = block;
    }
    assert_true(reuse.end <= 4 * BLOCKS);
    reuse_free(&reuse);
}

static struct instruction random_instruction(uint64_t *seed)
{
    uint64_t site = random_below(seed, SITES);
    bool writes = random_below(seed, 2);

    return (struct instruction){
        .address = site,
        .length = 1,
        .reads = UINT64_C(1) << random_below(seed, MOST_REGISTERS),
        .writes = UINT64_C(1) << random_below(seed, MOST_REGISTERS),
        .accesses = { { random_below(seed, 40 << BLOCK_BITS), 8, !writes, writes } },
        .access_count = random_below(seed, 2),
        .branch = random_below(seed, SITES) < site ? BRANCH_TAKEN : BRANCH_NOT_TAKEN,
    };
}

static struct mica_counts analyse(uint64_t seed)
{
    struct analyser *analyser = analyser_create();

    for (int i = 0; i < LENGTH; i++) {
        struct instruction instruction = random_instruction(&seed);

        analyser_add(analyser, 1, &instruction);
    }

    struct mica_counts counts = *analyser_counts(analyser);
    analyser_free(analyser);
    return counts;
}

static uint64_t plain_cycles(uint64_t seed, size_t window)
{
    uint64_t registers[MOST_REGISTERS] = { 0 }, blocks[BLOCKS] = { 0 }, queue[256], clock = 0;
    size_t held = 0;

    for (int i = 0; i < LENGTH; i++) {
        struct instruction next = random_instruction(&seed);
        const struct access *access = next.accesses;
        uint64_t *low = &blocks[access->address / 64], *high = &blocks[(access->address + 7) / 64];
        uint64_t input = registers[take_register(&next.reads)], issue = MAX(clock, input);

        if (next.access_count && access->reads)
            issue = MAX(issue, MAX(*low, *high));
        if (next.access_count && access->writes)
            *low = *high = issue + 1;
        registers[take_register(&next.writes)] = issue + 1;
        queue[held++] = issue;
        if (held == window)
            for (clock++; held && queue[0] < clock;)
                memmove(queue, queue + 1, --held * sizeof *queue);
    }
    return clock;
}

TEST(cycles_follow_the_queue_model)
{
    struct mica_counts counts = analyse(2);

    for (int window = 0; window < WINDOW_COUNT; window++)
        assert_int_equal(counts.cycles[window], plain_cycles(2, SMALLEST_WINDOW << window));
}

static uint64_t plain_misses(uint64_t seed, int length, bool global, bool shared)
{
    int(*tables)[ORDERS][1 << ORDERS] = allocate(SITES, sizeof *tables);
    uint64_t histories[SITES] = { 0 }, misses = 0;
    bool prediction = true;

    for (int i = 0; i < LENGTH; i++) {
        struct instruction next = random_instruction(&seed);
        uint64_t *history = &histories[global ? 0 : next.address];
        int step = next.branch == BRANCH_TAKEN ? 1 : -1, start = shared ? 0 : -1;

        for (int order = length, found = 0; order >= 0 && !found; order--) {
            int *cell = &tables[shared ? 0 : next.address][order][*history % (1U << order)];

            found = *cell + start;
            prediction = found ? found > 0 : prediction;
            *cell = CLAMP(found + step ? found + step : step, -127, 127) - start;
        }
        misses += prediction != (step > 0);
        *history = *history * 2 + (step > 0);
    }
    free(tables);
    return misses;
}

TEST(misses_follow_partial_matching)
{
    struct mica_counts counts = analyse(3);

    for (int size = 0; size < HISTORY_COUNT; size++) {
        int length = (size + 1) * HISTORY_STEP;

        assert_int_equal(counts.misses[size][PREDICTOR_GAG], plain_misses(3, length, true, true));
        assert_int_equal(counts.misses[size][PREDICTOR_PAG], plain_misses(3, length, false, true));
        assert_int_equal(counts.misses[size][PREDICTOR_GAS], plain_misses(3, length, true, false));
        assert_int_equal(counts.misses[size][PREDICTOR_PAS], plain_misses(3, length, false, false));
    }
}

TEST(threads_share_memory_but_not_registers)
{
    struct instruction load = { .length = 1,
                                .reads = 1,
                                .writes = 1,
                                .access_count = 1,
                                .accesses = { { .address = 64, .size = 8, .reads = true } } };
    struct analyser *analyser = analyser_create();
    const struct mica_counts *counts = analyser_counts(analyser);

    analyser_add(analyser, 1, &load);
    analyser_add(analyser, 2, &load);
    assert_int_equal(counts->ages[AGE_COUNT - 1], 0);
    assert_int_equal(counts->footprints[DATA_BLOCKS], 1);
    assert_int_equal(counts->cold, 1);
    analyser_end_burst(analyser, 1);
    analyser_add(analyser, 1, &load);
    assert_int_equal(counts->footprints[DATA_BLOCKS], 1);
    assert_int_equal(counts->cold, 2);
    analyser_free(analyser);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reuse_distance_is_depth_in_an_lru_stack),
        cmocka_unit_test(cycles_follow_the_queue_model),
        cmocka_unit_test(misses_follow_partial_matching),
        cmocka_unit_test(threads_share_memory_but_not_registers),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
