/* The parsers of /proc/PID/maps and /proc/kallsyms. */
#include "unit.h"

#include "analysis/kallsyms.h"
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

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(maps_lines_are_parsed_and_others_skipped),
        cmocka_unit_test(kernel_addresses_find_their_function),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
