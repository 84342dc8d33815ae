/* The parsers of /proc/PID/maps and /proc/kallsyms, and tables of ranges. */
#include "unit.h"

#include "analysis/kallsyms.h"
#include "analysis/symbol_ranges.h"
#include "base/maps.h"

TEST(maps_lines_are_parsed_and_others_skipped)
{
    char listing[] = "55d0c0a00000-55d0c0a21000 r-xp 00002000 fe:01 1234     /opt/a b (deleted)\n"
                     "Anonymous:             4 kB\n"
                     "7f00-7f80 rw-s 00000000 00:00 0\n"
                     "7f00-7f80 rw";
    char *text = listing;
    struct maps_entry entry;

    assert_true(maps_next(&text, &entry));
    assert_int_equal(entry.end - entry.start, 0x21000);
    assert_int_equal(entry.offset, 0x2000);
    assert_int_equal(entry.major, 0xfe);
    assert_int_equal(entry.inode, 1234);
    assert_string_equal(entry.path, "/opt/a b");
    assert_true(entry.deleted && entry.executable && !entry.writable && !entry.shared);
    assert_true(maps_next(&text, &entry));
    assert_string_equal(entry.path, "");
    assert_true(entry.shared && entry.writable && !entry.deleted);
    assert_false(maps_next(&text, &entry));
}

TEST(kernel_addresses_find_their_function)
{
    char listing[] = "ffffffffc0000000 t probe\t[driver]\n"
                     "ffffffff81000000 T first\n"
                     "ffffffff81000100 t second\n"
                     "ffffffff81000200 D table\n";
    char hidden[] = "0000000000000000 T first\n";
    struct kallsyms *symbols = kallsyms_parse(listing);

    assert_null(kallsyms_find(symbols, 0xffffffff80ffffff));
    assert_string_equal(kallsyms_find(symbols, 0xffffffff810000ff), "first");
    assert_string_equal(kallsyms_find(symbols, 0xffffffff81000100), "second");
    assert_null(kallsyms_find(symbols, 0xffffffff81000208));
    assert_string_equal(kallsyms_find(symbols, 0xffffffffc0000010), "probe");
    assert_null(kallsyms_find(symbols, 0xffffffffd0000000));
    kallsyms_free(symbols);
    assert_null(kallsyms_parse(hidden));
}

static void subtract(void *sizes, uint64_t value, uint64_t size)
{
    ((uint64_t *)sizes)[value] -= size;
}

TEST(ranges_agree_with_a_value_for_each_address)
{
    enum { SPACE = 64, VALUES = 5 };
    uint64_t seed = 8, owners[SPACE] = { 0 }, sizes[VALUES] = { 0 };
    range_table table = { 0 };

    for (int round = 0; round < 2000; round++) {
        uint64_t start = random_below(&seed, SPACE), value = random_below(&seed, VALUES);
        uint64_t end = start + random_below(&seed, MIN(SPACE - start, 20) + 1);
        uint64_t counted[VALUES] = { 0 };

        if (value)
            ranges_put(&table, (struct range){ start, end, value }, subtract, sizes);
        else
            ranges_erase(&table, start, end, subtract, sizes);
        sizes[value] += end - start;
        for (uint64_t address = 0; address < SPACE; address++) {
            const struct range *found = ranges_find(&table, address);

            if (start <= address && address < end)
                owners[address] = value;
            assert_int_equal(found ? found->value : 0, owners[address]);
            counted[owners[address]]++;
        }
        assert_memory_equal(sizes + 1, counted + 1, sizeof sizes - sizeof *sizes);
    }
    ARRAY_FREE(&table);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(maps_lines_are_parsed_and_others_skipped),
        cmocka_unit_test(kernel_addresses_find_their_function),
        cmocka_unit_test(ranges_agree_with_a_value_for_each_address),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
