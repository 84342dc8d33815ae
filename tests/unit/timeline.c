/* Finding a time on a long tape, and its timeline. */
#include "unit.h"

#include <math.h>

#include "base/quantity.h"
#include "memory_tape.h"
#include "store/encoder.h"
#include "store/outline.h"
#include "store/timeline.h"

/* Frames of nothing but a time and a CPU load. */
static void add_plain_frames(struct buffer *out, int64_t wall, int64_t boot, size_t count,
                             float (*load)(size_t))
{
    struct encoder *encoder = encoder_create((struct chunk_limits){ .frames = FRAMES_PER_CHUNK });
    struct frame *frame = frame_create();

    for (size_t i = 0; i < count; i++) {
        frame->stamp = (struct stamp){ i,
                                       wall + (int64_t)i * SECOND,
                                       boot + (int64_t)i * SECOND,
                                       i ? SECOND : 0,
                                       i ? 0 : STAMP_START,
                                       { load ? load(i) : 1, NAN, 0 } };
        encoder_prepare(encoder, frame);
        encoder_write(encoder, frame, out);
    }
    frame_free(frame);
    encoder_free(encoder);
}

static int64_t wall_at(struct tape *tape, int64_t position)
{
    struct record record;

    assert_true(record_find(tape, position, &record));
    assert_int_equal(record.position, position);
    assert_int_equal(record.type, RECORD_FRAME);
    return record.wall;
}

TEST(a_time_is_found_without_reading_the_tape_and_despite_a_clock_that_was_wrong)
{
    struct memory memory = EMPTY_MEMORY;
    struct tape *tape = &memory.tape;
    uint64_t seed = 4;

    add_plain_frames(&memory.bytes, 10 * DAY, 0, 100000, NULL);
    for (int i = 0; i < 20; i++) {
        int64_t wall =
            10 * DAY + (i < 2 ? i * 99998 : (int64_t)random_below(&seed, 99999)) * SECOND;

        memory.bytes_read = 0;
        assert_int_equal(wall_at(tape, outline_first_from(tape, wall)), wall);
        assert_true(memory.bytes_read < memory.bytes.length / 4);
        assert_int_equal(wall_at(tape, outline_first_from(tape, wall + MILLISECOND)),
                         wall + SECOND);
        assert_int_equal(wall_at(tape, outline_last_until(tape, wall + SECOND - 1)), wall);
    }
    assert_int_equal(outline_first_from(tape, 20 * DAY), TAPE_END);
    assert_int_equal(outline_last_until(tape, DAY), -1);
    add_plain_frames(&memory.bytes, 0, 0, 150000, NULL);
    add_plain_frames(&memory.bytes, 12 * DAY, 0, 100, NULL);
    assert_int_equal(wall_at(tape, outline_first_from(tape, 10 * DAY + HOUR)), 10 * DAY + HOUR);
    assert_int_equal(wall_at(tape, outline_first_from(tape, 12 * DAY)), 12 * DAY);
    buffer_free(&memory.bytes);
}

static float two_spikes(size_t second)
{
    return second == 777 ? 90 : second == 15001 ? 60 : (float)(second % 5);
}

TEST(a_timeline_keeps_single_peaks_and_tells_gaps_from_reboots)
{
    struct memory memory = EMPTY_MEMORY;
    struct timeline *timeline = timeline_create(&memory.tape);
    struct timeline_span spans[4];

    add_plain_frames(&memory.bytes, DAY, HOUR, 20000, two_spikes);
    timeline_update(timeline);
    add_plain_frames(&memory.bytes, 2 * DAY, DAY + HOUR, 12000, NULL);
    add_plain_frames(&memory.bytes, 9 * DAY, 5 * DAY, 4000, NULL);
    timeline_update(timeline);
    timeline_add_note(timeline, &(struct note){ NOTE_MARK, DAY + 10000 * SECOND, "here" });
    assert_int_equal(timeline_spans(timeline, spans, 4), 4);
    assert_int_equal(spans[0].frames + spans[1].frames + spans[2].frames + spans[3].frames, 36000);
    assert_true(spans[0].peak[RESOURCE_CPU] == 90 && isnan(spans[0].peak[RESOURCE_MEMORY]));
    assert_int_equal(spans[0].flags, 0);
    assert_int_equal(spans[1].flags, SPAN_MARK);
    assert_int_equal(spans[2].flags, SPAN_GAP);
    assert_int_equal(spans[3].flags, SPAN_REBOOT);

    int64_t first = timeline_peak(timeline, RESOURCE_CPU, 0, true),
            second = timeline_peak(timeline, RESOURCE_CPU, first, true);
    assert_int_equal(wall_at(&memory.tape, first), DAY + 777 * SECOND);
    assert_int_equal(wall_at(&memory.tape, second), DAY + 15001 * SECOND);
    assert_int_equal(timeline_peak(timeline, RESOURCE_CPU, second, true), -1);
    assert_int_equal(timeline_peak(timeline, RESOURCE_CPU, second, false), first);
    assert_int_equal(timeline_peak(timeline, RESOURCE_MEMORY, 0, true), -1);
    timeline_free(timeline);
    buffer_free(&memory.bytes);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(
            a_time_is_found_without_reading_the_tape_and_despite_a_clock_that_was_wrong),
        cmocka_unit_test(a_timeline_keeps_single_peaks_and_tells_gaps_from_reboots),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
