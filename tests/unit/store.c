/* The codec, the cursor, the outline and the writer, on seeded random frames. */
#include "unit.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/quantity.h"
#include "memory_tape.h"
#include "model/cell.h"
#include "query/excerpt.h"
#include "store/cursor.h"
#include "store/extra.h"
#include "store/outline.h"
#include "store/ring.h"
#include "store/writer.h"

/* Of everything that a reader can see of a row, apart from its number. */
static uint64_t digest_row(const struct table *table, uint32_t row)
{
    uint64_t hash = hash_bytes(table->entity, &table->keys[row], sizeof(struct key));

    if (table_owner(table, row) != NO_ROW)
        hash = hash_bytes(
            hash, &table->frame->tables[entity_owner(table->entity)].keys[table_owner(table, row)],
            sizeof(struct key));
    for (int column = 0; (size_t)column < table->frame->schema.metrics[table->entity].count;
         column++) {
        const struct metric *metric = table_metric(table, column);
        const char *text = cell_text(table, row, column);
        struct growth growth =
            metric->kind == COUNTER ? cell_growth(table, row, column) : (struct growth){ 0 };
        const int64_t facts[] = { cell_state(table, row, column),
                                  cell_number(table, row, column, 0),
                                  growth.state,
                                  growth.amount,
                                  growth.span,
                                  metric->kind };

        hash =
            hash_bytes(hash_bytes(hash, facts, sizeof facts), metric->name, strlen(metric->name));
        hash = text ? hash_bytes(hash, text, strlen(text)) : hash;
    }
    return hash;
}

static uint64_t digest_table(const struct table *table)
{
    uint64_t sum = 0;

    TABLE_EACH(row, table)
        sum += digest_row(table, row);
    return sum;
}

static uint64_t digest(const struct frame *frame)
{
    const struct stamp *stamp = &frame->stamp;
    const int64_t facts[] = { (int64_t)stamp->sequence, stamp->wall, stamp->boot, stamp->interval,
                              stamp->flags };
    uint64_t sum = hash_bytes(hash_bytes(0, facts, sizeof facts), stamp->load, sizeof stamp->load);

    for (int entity = 0; entity < ENTITY_COUNT; entity++)
        sum += digest_table(&frame->tables[entity]);
    return sum;
}

static int64_t random_number(uint64_t *seed, int64_t old)
{
    const int64_t choices[] = { 0,
                                -1,
                                INT64_MIN,
                                INT64_MAX,
                                old,
                                (int64_t)random_next(seed),
                                (int64_t)((uint64_t)old + random_below(seed, 300)) };
    uint64_t choice = random_below(seed, 12);

    return choices[MIN(choice, COUNT_OF(choices) - 1)];
}

static void change_cell(struct table *table, uint32_t row, int column, uint64_t *seed)
{
    static const char *const texts[] = { "", "a", "a) R 1 (\nb", "\x89hpto", "\xff\xfe", "日本語" };

    if (!random_below(seed, 6))
        cell_set_unknown(table, row, column, NOT_APPLICABLE + random_below(seed, 8));
    else if (metric_holds_text(table_metric(table, column)))
        cell_set_text(table, row, column, texts[random_below(seed, COUNT_OF(texts))]);
    else
        cell_store(table, row, column, random_number(seed, cell_number(table, row, column, 0)),
                   random_below(seed, 5) ? (int64_t)random_below(seed, 3 * SECOND) : NEW_BASELINE);
}

static void change_something(struct frame *frame, uint64_t *seed)
{
    enum entity entity = ENTITY_CPU + random_below(seed, ENTITY_THREAD),
                owning = entity_owner(entity);
    struct table *table = &frame->tables[entity];
    size_t metrics = frame->schema.metrics[entity].count;
    uint64_t choice = random_below(seed, 100);
    uint32_t row = random_below(seed, table->end + 1);

    if (choice < 2 || !metrics) {
        char name[24];

        snprintf(name, sizeof name, "metric%zu", metrics);
        schema_add(&frame->schema, entity,
                   &(struct metric){ .name = name, .kind = random_below(seed, DERIVED) });
    } else if (choice < 8) {
        table_remove(table, row);
    } else if (choice < 30) {
        uint32_t owner =
            owning == ENTITY_NONE ? NO_ROW : random_below(seed, frame->tables[owning].end + 1);

        if (entity == ENTITY_CGROUP && (!table_has(table, owner) || choice % 2))
            owner = NO_ROW;
        table_add(table, KEY(random_number(seed, 0), random_below(seed, 2)), owner,
                  choice % 3 ? ROW_ADDED : ROW_NEWBORN);
    } else {
        change_cell(table, row, (int)random_below(seed, metrics), seed);
    }
}

static void next_frame(struct frame *frame, uint64_t number, uint64_t *seed, uint64_t most_changes)
{
    for (uint64_t changes = random_below(seed, most_changes + 1); changes--;)
        change_something(frame, seed);
    /* Every other pair of frames has one timestamp. */
    frame->stamp = (struct stamp){ .sequence = number,
                                   .wall = DAY + (int64_t)(number - (number % 4 == 3)) * SECOND,
                                   .boot = (int64_t)(number + 1) * SECOND,
                                   .interval = SECOND,
                                   .load = { (float)random_below(seed, 100), 1, 2 } };
}

enum { MOST_CHECKED = 120 /* digests of more frames would take long */ };

struct sample {
    struct memory memory;
    ARRAY(uint64_t) digests;
    ARRAY(struct record) frames;
};

/* Passes a tape through a writer and a real file, which adds the summaries. */
static void pass_through_file(struct memory *memory)
{
    char folder[] = "/tmp/hptop-store-XXXXXX";
    char *path = format_text("%s/recording", mkdtemp(folder));
    struct writer_totals totals;
    struct error error;

    assert_true(writer_save(&memory->tape, path, &totals, &error));
    assert_int_equal(file_read_at(-1, path, SIZE_MAX, &memory->bytes), 0);
    assert_int_equal(totals.bytes, memory->bytes.length);
    unlink(path);
    rmdir(folder);
    free(path);
}

static void list_frames(struct sample *sample)
{
    struct record record;

    sample->frames.count = 0;
    for (int64_t at = 0; record_find(&sample->memory.tape, at, &record); at = record_end(&record))
        if (record.type == RECORD_FRAME)
            ARRAY_PUSH(&sample->frames, record);
}

static void make_sample(struct sample *sample, uint64_t seed, size_t frames, unsigned chunk,
                        uint64_t most_changes)
{
    struct encoder *encoder = encoder_create((struct chunk_limits){ .frames = chunk });
    struct frame *frame = frame_create();
    struct buffer note = { 0 };

    *sample = (struct sample){ .memory = EMPTY_MEMORY };
    for (size_t i = 0; i < frames; i++) {
        encoder_prepare(encoder, frame);
        next_frame(frame, i, &seed, most_changes);
        encoder_write(encoder, frame, &sample->memory.bytes);
        if (i < MOST_CHECKED)
            ARRAY_PUSH(&sample->digests, digest(frame));
        frame_settle(frame);
        if (i % 7 == 5) {
            buffer_clear(&note);
            note_write(&note, &(struct note){ NOTE_MARK, frame->stamp.wall, "mark" });
            encoder_add(encoder, i % 2 ? RECORD_NOTE : 200, &note, &sample->memory.bytes);
        }
    }
    buffer_free(&note);
    frame_free(frame);
    encoder_free(encoder);
    list_frames(sample);
}

static void make_file(struct sample *sample, uint64_t seed, size_t frames, unsigned chunk,
                      uint64_t most_changes)
{
    make_sample(sample, seed, frames, chunk, most_changes);
    pass_through_file(&sample->memory);
    list_frames(sample);
}

static void free_sample(struct sample *sample)
{
    buffer_free(&sample->memory.bytes);
    ARRAY_FREE(&sample->digests);
    ARRAY_FREE(&sample->frames);
}

/* Checks the cursor's frame against the one that was written, and returns its number. */
static size_t checked_number(const struct sample *sample, const struct cursor *cursor)
{
    assert_non_null(cursor_frame(cursor));

    size_t number = cursor_frame(cursor)->stamp.sequence;
    assert_in_range(number, 0, sample->digests.count - 1);
    assert_int_equal(digest(cursor_frame(cursor)), sample->digests.items[number]);
    return number;
}

/* The frames that can be read, as a bit for each. */
static uint64_t read_all(const struct sample *sample, struct tape *tape, size_t *count,
                         struct losses *losses)
{
    struct cursor *cursor = cursor_create(tape);
    uint64_t seen = 0;

    for (*count = 0; cursor_next(cursor); ++*count)
        seen |= UINT64_C(1) << checked_number(sample, cursor) % 64;
    *losses = cursor_losses(cursor);
    cursor_free(cursor);
    return seen;
}

TEST(frames_come_back_as_they_were_written)
{
    for (uint64_t seed = 0; seed < 40; seed++) {
        struct sample sample;
        struct losses losses;
        size_t count;

        make_sample(&sample, seed, 60, 1 + seed % 20, 150);
        assert_int_equal(read_all(&sample, &sample.memory.tape, &count, &losses),
                         (UINT64_C(1) << 60) - 1);
        assert_int_equal(count, 60);
        assert_int_equal(losses.damaged_places, 0);
        free_sample(&sample);
    }
}

/* Compares a cursor's random moves with an index into the frames that are readable. */
static void wander(struct sample *sample, uint64_t seed)
{
    struct cursor *cursor = cursor_create(&sample->memory.tape);
    int64_t positions[64] = { 0 };
    size_t count = 0;

    while (count < COUNT_OF(positions) && cursor_next(cursor))
        positions[count++] = cursor_position(cursor);
    for (size_t moves = 0, index = count - 1; moves < 200; moves++) {
        uint64_t choice = random_below(&seed, 5);
        int64_t target = (int64_t)random_below(&seed, sample->memory.bytes.length + 100);

        if (choice < 2) {
            assert_int_equal(cursor_next(cursor), index + 1 < count);
            index += index + 1 < count;
        } else if (choice < 4) {
            assert_int_equal(cursor_previous(cursor), index > 0);
            index -= index > 0;
        } else {
            assert_true(cursor_seek(cursor, target));
            for (index = 0; index + 1 < count && positions[index + 1] <= target;)
                index++;
        }
        assert_int_equal(cursor_position(cursor), positions[index]);
        checked_number(sample, cursor);
    }
    cursor_free(cursor);
}

TEST(a_cursor_goes_anywhere_also_among_damage)
{
    for (uint64_t seed = 0; seed < 60; seed++) {
        struct sample sample;
        uint64_t random = seed;

        make_sample(&sample, seed, 30, 1 + seed % 6, 40);
        for (uint64_t flips = seed % 5; flips--;)
            sample.memory.bytes.data[random_below(&random, sample.memory.bytes.length)] ^= 0x10;
        sample.memory.bytes.length -= seed % 3 * 9;
        wander(&sample, seed);
        free_sample(&sample);
    }
}

static size_t whole_frames(const struct sample *sample, size_t length)
{
    size_t count = 0;

    ARRAY_EACH(frame, &sample->frames)
        count += record_end(frame) <= (int64_t)length;
    return count;
}

TEST(a_cut_at_any_byte_leaves_exactly_the_whole_frames_and_can_be_appended_to)
{
    struct memory cut = EMPTY_MEMORY;
    struct sample sample;
    struct losses losses;
    size_t count;

    make_file(&sample, 1, 9, 3, 30);
    for (size_t length = 0; length <= sample.memory.bytes.length; length++) {
        size_t whole = whole_frames(&sample, length);

        buffer_clear(&cut.bytes);
        buffer_add(&cut.bytes, sample.memory.bytes.data, length);
        assert_int_equal(read_all(&sample, &cut.tape, &count, &losses), (1U << whole) - 1);
        assert_int_equal(count, whole);
        buffer_add(&cut.bytes, sample.memory.bytes.data, sample.memory.bytes.length);
        read_all(&sample, &cut.tape, &count, &losses);
        assert_int_equal(count, whole + 9);
    }
    buffer_free(&cut.bytes);
    free_sample(&sample);
}

struct outlined {
    const struct sample *sample;
    size_t frames, notes;
};

static void check_outlined(void *context, int64_t position, const struct stamp *stamp)
{
    struct outlined *outlined = context;

    assert_in_range(stamp->sequence, 0, outlined->sample->frames.count - 1);
    assert_int_equal(position, outlined->sample->frames.items[stamp->sequence].position);
    assert_int_equal(stamp->wall, outlined->sample->frames.items[stamp->sequence].wall);
    assert_true(stamp->load[RESOURCE_MEMORY] == 1 && stamp->load[RESOURCE_BLOCK] == 2);
    outlined->frames++;
}

static void count_note(void *context, int64_t position UNUSED, const struct note *note)
{
    assert_string_equal(note->text, "mark");
    ((struct outlined *)context)->notes++;
}

static struct outlined outline_of(struct sample *sample)
{
    struct outlined outlined = { .sample = sample };

    outline_walk(&sample->memory.tape, TAPE_BEGIN, TAPE_END,
                 &(struct outline_visitor){ &outlined, check_outlined, count_note });
    return outlined;
}

TEST(a_flipped_byte_costs_at_most_its_chunk_and_is_reported)
{
    struct sample sample;
    struct losses losses;
    size_t count;

    make_file(&sample, 2, 9, 3, 30);
    for (size_t at = 0; at < sample.memory.bytes.length; at++) {
        char *byte = &sample.memory.bytes.data[at], intact = *byte;
        unsigned chunk = 0;

        while (chunk < 2 && record_chunk(&sample.frames.items[3 * (chunk + 1)]) <= (int64_t)at)
            chunk++;
        *byte = (char)(intact ^ (at % 9 < 8 ? 1 << at % 9 : 0xff));
        assert_int_equal(read_all(&sample, &sample.memory.tape, &count, &losses) | 7U << 3 * chunk,
                         0x1ff);
        assert_int_equal(losses.damaged_places, 1);
        assert_in_range(outline_of(&sample).frames, 8, 9);
        *byte = intact;
    }
    free_sample(&sample);
}

TEST(a_copy_of_a_damaged_tape_has_the_frames_that_were_readable)
{
    for (uint64_t seed = 0; seed < 12; seed++) {
        struct sample sample;
        struct losses losses;
        size_t count;

        make_sample(&sample, seed, 24, 4, 30);
        /* The byte is the last of a key, or of the record before another frame. */
        sample.memory.bytes.data[sample.frames.items[seed].position - 1] ^= 1;

        uint64_t readable = read_all(&sample, &sample.memory.tape, &count, &losses);
        pass_through_file(&sample.memory);
        assert_int_equal(read_all(&sample, &sample.memory.tape, &count, &losses), readable);
        assert_int_equal(losses.damaged_places, 0);
        free_sample(&sample);
    }
}

TEST(an_outline_reads_summaries_instead_of_frames)
{
    struct sample sample;

    make_file(&sample, 3, 1024, 256, 300);
    sample.memory.bytes_read = 0;

    struct outlined outlined = outline_of(&sample);
    assert_int_equal(outlined.frames, 1024);
    assert_int_equal(outlined.notes, 73);
    assert_true(sample.memory.bytes_read < sample.memory.bytes.length / 10);
    free_sample(&sample);
}

TEST(a_ring_keeps_to_its_limit_and_tells_a_reader_that_it_overtook)
{
    enum { LIMIT = 4096, PIECE = 97 };
    struct error error;
    struct ring *ring = ring_create(LIMIT, &error);
    struct tape *tape = ring_tape(ring);
    struct cursor *quick = cursor_create(tape), *slow = cursor_create(tape);
    struct sample sample;
    size_t next = 0;

    make_sample(&sample, 5, 120, 4, 4);
    for (size_t at = 0; at < sample.memory.bytes.length; at += PIECE) {
        ring_append(ring, sample.memory.bytes.data + at,
                    MIN(PIECE, sample.memory.bytes.length - at));
        assert_true(tape->extent(tape).end - tape->extent(tape).begin <= LIMIT);
        while (cursor_next(quick))
            assert_int_equal(checked_number(&sample, quick), next++);
        if (!cursor_frame(slow))
            cursor_next(slow);
    }
    assert_int_equal(next, 120);
    assert_int_equal(cursor_losses(quick).overtaken + cursor_losses(quick).damaged_places, 0);
    assert_false(cursor_previous(slow));
    assert_true(cursor_next(slow));
    assert_true(checked_number(&sample, slow) > 40);
    assert_int_equal(cursor_losses(slow).overtaken, 1);
    assert_int_equal(cursor_losses(slow).damaged_places, 0);
    cursor_free(quick);
    cursor_free(slow);
    ring_free(ring);
    free_sample(&sample);
}

TEST(extra_records_come_back_and_damage_among_them_is_counted)
{
    struct memory memory = EMPTY_MEMORY;
    struct extras extras = { .tape = &memory.tape, .type = RECORD_TRACE };
    struct buffer payload = { 0 };
    static const char *const texts[] = { "first", "damaged", "last" };

    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        buffer_clear(&payload);
        extra_pack(&payload, texts[i], strlen(texts[i]));
        record_write(&memory.bytes, &(struct record){ .type = RECORD_TRACE }, &payload);
        record_write(&memory.bytes, &(struct record){ .type = 201 }, &payload);
    }
    pass_through_file(&memory);
    *(char *)memmem(memory.bytes.data, memory.bytes.length, "damaged", 7) = 'D';
    assert_true(extras_next(&extras));
    assert_string_equal(extras.plain.data, "first");
    assert_true(extras_next(&extras));
    assert_string_equal(extras.plain.data, "last");
    assert_false(extras_next(&extras));
    assert_int_equal(extras.damaged_places, 1);
    extras_free(&extras);
    buffer_free(&payload);
    buffer_free(&memory.bytes);
}

TEST(an_excerpt_has_the_same_values_and_rates_as_the_whole)
{
    static const enum entity kept[] = { ENTITY_CPU, ENTITY_DISK, ENTITY_PROCESS, ENTITY_THREAD };
    struct excerpt *excerpt = excerpt_create(&(struct scope){ 0 }, NULL);
    struct frame *frame = frame_create();
    struct error error;
    uint64_t seed = 6;

    for (uint64_t i = 0; i < 200; i++) {
        next_frame(frame, i, &seed, 100);
        assert_true(excerpt_update(excerpt, frame, &error));
        for (size_t j = 0; j < COUNT_OF(kept); j++)
            assert_int_equal(digest_table(&excerpt_frame(excerpt)->tables[kept[j]]),
                             digest_table(&frame->tables[kept[j]]));
        frame_settle(frame);
        frame_settle(excerpt_frame(excerpt));
    }
    frame_free(frame);
    excerpt_free(excerpt);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(frames_come_back_as_they_were_written),
        cmocka_unit_test(a_cursor_goes_anywhere_also_among_damage),
        cmocka_unit_test(a_cut_at_any_byte_leaves_exactly_the_whole_frames_and_can_be_appended_to),
        cmocka_unit_test(a_flipped_byte_costs_at_most_its_chunk_and_is_reported),
        cmocka_unit_test(a_copy_of_a_damaged_tape_has_the_frames_that_were_readable),
        cmocka_unit_test(an_outline_reads_summaries_instead_of_frames),
        cmocka_unit_test(a_ring_keeps_to_its_limit_and_tells_a_reader_that_it_overtook),
        cmocka_unit_test(extra_records_come_back_and_damage_among_them_is_counted),
        cmocka_unit_test(an_excerpt_has_the_same_values_and_rates_as_the_whole),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
