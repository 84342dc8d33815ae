/*
 * The reader of recordings. Checksums and compression would stop nearly every mutation, so the
 * input is tried three ways: as it is, with its checksums mended, and as what a key and a frame
 * hold.
 */
#include <string.h>

#include "query/query.h"
#include "store/codec.h"
#include "store/cursor.h"
#include "store/extra.h"
#include "store/ring.h"
#include "store/timeline.h"

enum { MOST_FRAMES = 6, LENGTH_AT = 8, CHECKSUMS_AT = 32, SPANS = 7 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void evaluate_all(const struct frame *frame)
{
    struct query *query = query_create();
    struct error error;

    for (int view = 0; view < VIEW_COUNT; view++) {
        const struct query_request request = { .view = &views[view],
                                               .all_columns = true,
                                               .tree = true };

        if (!query_configure(query, &request, &frame->schema, &error))
            continue;
        query_run(query, frame);
        for (size_t row = 0; row < MIN(query->rows.count, 4); row++)
            ARRAY_EACH(column, &query->columns)
                query_value(query, row, *column);
    }
    query_free(query);
}

static void read_tape(const void *bytes, size_t size)
{
    struct error error;
    struct ring *ring = ring_create(SIZE_MAX, &error);
    struct cursor *cursor = cursor_create(ring_tape(ring));
    struct timeline *timeline = timeline_create(ring_tape(ring));
    struct extras extras = { .tape = ring_tape(ring), .type = RECORD_TRACE };
    struct timeline_span spans[SPANS];

    ring_append(ring, bytes, size);
    ring_finish(ring);
    for (int i = 0; i < MOST_FRAMES && cursor_next(cursor); i++)
        continue;
    timeline_update(timeline);
    if (timeline_spans(timeline, spans, SPANS))
        cursor_seek_time(cursor, spans[0].last_wall);
    cursor_seek(cursor, timeline_peak(timeline, RESOURCE_CPU, 0, true));
    cursor_previous(cursor);
    if (cursor_frame(cursor))
        evaluate_all(cursor_frame(cursor));
    while (extras_next(&extras))
        continue;
    extras_free(&extras);
    timeline_free(timeline);
    cursor_free(cursor);
    ring_free(ring);
}

static void read_mended(struct bytes in)
{
    struct buffer tape = { 0 };

    while (in.left >= RECORD_HEADER_SIZE) {
        struct bytes header = take_bytes(&in, RECORD_HEADER_SIZE),
                     field = bytes_of(header.next + LENGTH_AT, 4);
        uint64_t length = take_fixed(&field, 4);
        struct bytes payload = take_bytes(&in, MIN(length, in.left));
        size_t start = tape.length;

        buffer_add(&tape, header.next, CHECKSUMS_AT);
        put_fixed(&tape, checksum(payload.next, payload.left), 4);
        put_fixed(&tape, checksum(tape.data + start, tape.length - start), 4);
        buffer_add(&tape, payload.next, payload.left);
    }
    read_tape(tape.data, tape.length);
    buffer_free(&tape);
}

static void read_plain(struct bytes in)
{
    struct frame *frame = frame_create();

    for (int i = 0; i < MOST_FRAMES && in.left && codec_read_changes(take_sized(&in), frame); i++)
        evaluate_all(frame);
    frame_free(frame);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    read_tape(data, size);
    read_mended(bytes_of(data, size));
    read_plain(bytes_of(data, size));
    return 0;
}
