#include "unit.h"

#include <locale.h>
#include <string.h>

#include "base/bytes.h"
#include "base/map.h"
#include "base/quantity.h"
#include "base/scan.h"
#include "base/task_stat.h"
#include "base/text.h"
#include "base/words.h"

TEST(durations_are_read_as_people_type_them)
{
    static const struct {
        const char *text;
        int64_t expected;
    } cases[] = {
        { "2", 2 * SECOND },
        { "0.5", SECOND / 2 },
        { "0,5", SECOND / 2 },
        { "500ms", SECOND / 2 },
        { "10M", 10 * MINUTE },
        { "1h30m", 90 * MINUTE },
        { " 1 h 30 min ", 90 * MINUTE },
    };
    static const char *const bad[] = { "", "-1", "1h30", "ms", "1e3", "1..2", "999999999999d" };
    struct error error;
    int64_t time;

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_true(parse_duration(cases[i].text, SECOND, &time, &error));
        assert_int_equal(time, cases[i].expected);
    }
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        assert_false(parse_duration(bad[i], SECOND, &time, &error));
        assert_true(error.usage);
    }
}

TEST(sizes_are_powers_of_1024)
{
    struct error error;
    int64_t size;

    assert_true(parse_size("512MiB", &size, &error) && size == 512 * MIB);
    assert_true(parse_size("1.5g", &size, &error) && size == 1536 * MIB);
    assert_true(parse_size("4096", &size, &error) && size == 4096);
    assert_false(parse_size("12X", &size, &error));
    assert_false(parse_size("99999P", &size, &error));
}

TEST(a_map_agrees_with_an_array)
{
    uint64_t seed = 1, model[512] = { 0 };
    struct map map = { 0 };

    for (uint64_t step = 1; step < 50000; step++) {
        uint64_t id = random_below(&seed, COUNT_OF(model));
        const struct map_entry *entry = map_find(&map, KEY(id, 7));

        assert_int_equal(entry ? entry->number : 0, model[id]);
        model[id] = random_below(&seed, 2) * step;
        if (model[id])
            map_put(&map, KEY(id, 7))->number = step;
        else
            map_remove(&map, KEY(id, 7));
    }
    map_free(&map);
}

TEST(differences_survive_any_two_values)
{
    static const int64_t values[] = { 0, 1, -1, INT64_MAX, INT64_MIN, 1 << 20 };
    struct buffer out = { 0 };

    for (size_t i = 0; i < COUNT_OF(values) * COUNT_OF(values); i++) {
        int64_t value = values[i % COUNT_OF(values)], base = values[i / COUNT_OF(values)];

        buffer_clear(&out);
        put_difference(&out, value, base);

        struct bytes in = bytes_of(out.data, out.length), cut = bytes_of(out.data, out.length - 1);
        assert_int_equal(take_difference(&in, base), value);
        take_difference(&cut, base);
        assert_true(cut.failed && !in.failed);
    }
    buffer_free(&out);
}

TEST(the_checksum_is_crc32)
{
    assert_int_equal(checksum("123456789", 9), 0xcbf43926);
}

TEST(control_characters_are_spelt_out)
{
    struct buffer out = { 0 };

    text_sanitize(&out, "\033[2J\xc2\x9b\xff\xed\xa0\x80 \xe6\x97\xa5");
    assert_string_equal(out.data, "\\x1b[2J\\xc2\\x9b\\xff\\xed\\xa0\\x80 \xe6\x97\xa5");
    buffer_free(&out);
}

TEST(text_is_measured_in_cells)
{
    if (!setlocale(LC_CTYPE, "C.UTF-8"))
        skip();
    assert_int_equal(text_width("a\xe6\x97\xa5\xf0\x9f\x94\xa5"), 5);
    assert_int_equal(text_display(NULL, "\xe6\x97\xa5\xe6\x97\xa5", 3), 2);
    setlocale(LC_CTYPE, "C");
    assert_int_equal(text_width("\xe6\x97\xa5"), 12);
}

TEST(a_name_cannot_shift_the_stat_fields)
{
    struct task_stat stat;

    assert_true(task_stat_parse(
        "7 (a) R 1 (\nb) S 42 7 7 0 -1 0 1 2 3 4 55 66 0 0 20 0 3 0 999 1\n", &stat));
    assert_string_equal(stat.comm, "a) R 1 (\nb");
    assert_string_equal(stat.state, "S");
    assert_int_equal(stat_field(&stat, STAT_PPID), 42);
    assert_int_equal(stat_field(&stat, STAT_UTIME), 55);
    assert_int_equal(stat_field(&stat, STAT_START), 999);
    assert_false(task_stat_parse("7 (cut) S 42", &stat));
}

TEST(a_key_matches_whole_words_at_line_starts)
{
    const char *text =
        "nonvoluntary_ctxt_switches:\t9\nanon_thp 1\nanon 2\nvoluntary_ctxt_switches:\t3\n";
    int64_t number;

    assert_true(scan_keyed(text, "voluntary_ctxt_switches", &number) && number == 3);
    assert_true(scan_keyed(text, "anon", &number) && number == 2);
    assert_false(scan_keyed(text, "thp", &number));
}

TEST(mounts_are_unescaped)
{
    char lines[] = "junk\n36 35 8:1 /a\\040b /mnt\\011x rw shared:1 - ext4 /dev/sda1 rw,sync\n",
         *text = lines;
    struct mount mount;

    assert_true(scan_mount(&text, &mount));
    assert_string_equal(mount.root, "/a b");
    assert_string_equal(mount.point, "/mnt\tx");
    assert_string_equal(mount.options, "rw,sync");
    assert_false(scan_mount(&text, &mount));
}

TEST(a_misspelt_word_gets_the_nearest)
{
    static const char *const names[] = { "procs", "threads", NULL };
    struct error error;
    int index;

    assert_false(parse_choice("thraeds", names, "view", &index, &error));
    assert_string_equal(error.message, "unknown view 'thraeds'; did you mean 'threads'?");
    assert_false(parse_choice("zebra", names, "view", &index, &error));
    assert_string_equal(error.message, "unknown view 'zebra'; choose procs or threads");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(durations_are_read_as_people_type_them),
        cmocka_unit_test(sizes_are_powers_of_1024),
        cmocka_unit_test(a_map_agrees_with_an_array),
        cmocka_unit_test(differences_survive_any_two_values),
        cmocka_unit_test(the_checksum_is_crc32),
        cmocka_unit_test(control_characters_are_spelt_out),
        cmocka_unit_test(text_is_measured_in_cells),
        cmocka_unit_test(a_name_cannot_shift_the_stat_fields),
        cmocka_unit_test(a_key_matches_whole_words_at_line_starts),
        cmocka_unit_test(mounts_are_unescaped),
        cmocka_unit_test(a_misspelt_word_gets_the_nearest),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
