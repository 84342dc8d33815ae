#include "unit.h"

#include <math.h>

#include "model/histogram.h"

static int compare(const void *a, const void *b)
{
    return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

TEST(buckets_cover_every_value_once)
{
    for (unsigned bucket = 1; bucket < HISTOGRAM_BUCKETS; bucket++) {
        assert_int_equal(histogram_bucket(histogram_floor(bucket)), bucket);
        assert_int_equal(histogram_bucket(histogram_floor(bucket) - 1), bucket - 1);
    }
    assert_int_equal(histogram_bucket(UINT64_MAX), HISTOGRAM_BUCKETS - 1);
}

TEST(percentiles_of_merged_halves_are_within_an_eighth)
{
    uint64_t seed = 7, values[1000];
    struct histogram halves[2] = { 0 };

    for (size_t i = 0; i < COUNT_OF(values); i++) {
        values[i] = random_below(&seed, UINT64_C(2) << random_below(&seed, 40));
        histogram_add(&halves[i % 2], values[i]);
    }
    histogram_merge(&halves[0], &halves[1]);
    qsort(values, COUNT_OF(values), sizeof *values, compare);
    for (int percent = 1; percent <= 100; percent++) {
        double exact = (double)values[percent * 10 - 1];

        assert_true(fabs(histogram_percentile(&halves[0], percent) - exact) <= exact / 8);
    }
    assert_int_equal(halves[0].least, values[0]);
    histogram_free(&halves[0]);
    histogram_free(&halves[1]);
}

TEST(text_has_a_bin_for_each_doubling)
{
    const uint64_t values[] = { 4096, 1024, 0, 2047, 3, 1500 };
    struct histogram histogram = { 0 };
    struct buffer text = { 0 };
    struct histogram_bin bin;

    for (size_t i = 0; i < COUNT_OF(values); i++)
        histogram_add(&histogram, values[i]);
    histogram_format(&text, &histogram);
    assert_string_equal(text.data, "0:1 2:1 1024:3 4096:1");

    const char *rest = "1024:3 7:x";
    assert_true(histogram_scan(&rest, &bin) && bin.floor == 1024 && bin.count == 3);
    assert_false(histogram_scan(&rest, &bin));
    histogram_clear(&histogram);
    assert_false(value_known(histogram_seconds(&histogram, 50)));
    histogram_free(&histogram);
    buffer_free(&text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(buckets_cover_every_value_once),
        cmocka_unit_test(percentiles_of_merged_halves_are_within_an_eighth),
        cmocka_unit_test(text_has_a_bin_for_each_doubling),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
