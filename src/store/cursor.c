#include "store/cursor.h"

#include <err.h>
#include <zstd.h>

#include "store/codec.h"
#include "store/record.h"

#define NOWHERE INT64_C(-1)

struct cursor {
    struct tape *tape;
    struct frame *frame;
    int64_t position; /* of the frame */
    int64_t scan;     /* where the next record should start */
    struct losses losses;
    int64_t damage_counted; /* damage before this position is in `losses` already */

    /* The chunk that the next frame must belong to. Its key waits until a whole frame follows. */
    int64_t chunk;
    uint64_t first_sequence, next_sequence;
    ZSTD_DCtx *stream;
    struct buffer key, payload, plain;
};

struct cursor *cursor_create(struct tape *tape)
{
    struct cursor *cursor = NEW(struct cursor);

    cursor->tape = tape;
    cursor->frame = frame_create();
    cursor->position = cursor->chunk = cursor->scan = NOWHERE;
    cursor->stream = ZSTD_createDCtx();
    if (!cursor->stream)
        errx(EXIT_FAILURE, "out of memory");
    ZSTD_DCtx_setParameter(cursor->stream, ZSTD_d_windowLogMax, WINDOW_LOG);
    return cursor;
}

void cursor_free(struct cursor *cursor)
{
    if (!cursor)
        return;
    frame_free(cursor->frame);
    ZSTD_freeDCtx(cursor->stream);
    buffer_free(&cursor->key);
    buffer_free(&cursor->payload);
    buffer_free(&cursor->plain);
    free(cursor);
}

/* Memory is taken as output appears, and not on the word of the size that the record claims. */
static bool decompress(struct cursor *cursor, struct bytes in, struct bytes *plain)
{
    enum { STEP = 64 << 10 };
    uint64_t size = take_varint(&in);
    ZSTD_inBuffer input = { in.next, in.left, 0 };
    ZSTD_outBuffer output;

    if (in.failed || size > LARGEST_PAYLOAD)
        return false;
    buffer_clear(&cursor->plain);
    do {
        size_t before = input.pos;

        output = (ZSTD_outBuffer){ buffer_reserve(&cursor->plain, STEP), STEP, 0 };
        if (ZSTD_isError(ZSTD_decompressStream(cursor->stream, &output, &input)))
            return false;
        buffer_commit(&cursor->plain, output.pos);
        if (cursor->plain.length > size || (!output.pos && input.pos == before))
            break;
    } while (input.pos < input.size || output.pos == output.size);
    *plain = bytes_of(cursor->plain.data, cursor->plain.length);
    return cursor->plain.length == size && input.pos == input.size;
}

static void count_damage(struct cursor *cursor, int64_t position)
{
    if (position >= cursor->damage_counted) {
        cursor->losses.damaged_places++;
        cursor->damage_counted = position + 1;
    }
}

/* The next intact record that starts no later than `limit`, with its payload loaded. */
static bool next_record(struct cursor *cursor, int64_t limit, struct record *record)
{
    struct tape *tape = cursor->tape;

    for (int64_t from = cursor->scan; record_find(tape, from, record) && record->position <= limit;
         from = record->position + 1) {
        if (!record_load(tape, record, &cursor->payload)) {
            /* A record that is merely cut short may still be on its way. */
            if (record_end(record) <= tape->extent(tape).end &&
                record->position >= tape->extent(tape).begin)
                count_damage(cursor, MAX(cursor->scan, 0));
            continue;
        }
        if (cursor->scan == NOWHERE)
            cursor->scan = tape->extent(tape).begin;
        if (cursor->scan < tape->extent(tape).begin)
            cursor->losses.overtaken++;
        else if (record->position > cursor->scan)
            count_damage(cursor, cursor->scan);
        cursor->scan = record_end(record);
        return true;
    }
    return false;
}

static void hold_key(struct cursor *cursor, const struct record *record)
{
    struct buffer spare = cursor->key;

    cursor->key = cursor->payload;
    cursor->payload = spare;
    cursor->chunk = record->position;
    cursor->first_sequence = cursor->next_sequence = record->sequence;
}

static bool apply_key(struct cursor *cursor)
{
    struct bytes plain;

    ZSTD_DCtx_reset(cursor->stream, ZSTD_reset_session_only);
    return decompress(cursor, bytes_of(cursor->key.data, cursor->key.length), &plain) &&
           codec_read_key(plain, cursor->frame);
}

static bool apply_frame(struct cursor *cursor, const struct record *record)
{
    struct bytes in = bytes_of(cursor->payload.data, cursor->payload.length), plain;
    uint64_t index = record->sequence - cursor->first_sequence;

    if (cursor->chunk == NOWHERE || record->position - record->back != cursor->chunk ||
        record->sequence != cursor->next_sequence || index >= LONGEST_CHUNK)
        return false;

    struct stamp stamp = stamp_take(&in, record);
    if ((index == 0 && !apply_key(cursor)) || !decompress(cursor, in, &plain) ||
        !codec_read_changes(plain, cursor->frame)) {
        count_damage(cursor, record->position);
        frame_reset(cursor->frame);
        cursor->position = cursor->chunk = NOWHERE;
        return false;
    }
    cursor->frame->stamp = stamp;
    cursor->position = record->position;
    cursor->next_sequence++;
    return true;
}

static bool advance(struct cursor *cursor, int64_t limit)
{
    struct record record;

    while (next_record(cursor, limit, &record)) {
        if (record_too_new(&record)) {
            cursor->losses.too_new = true;
            cursor->chunk = NOWHERE;
        } else if (record.type == RECORD_KEY) {
            hold_key(cursor, &record);
        } else if (record.type == RECORD_FRAME && apply_frame(cursor, &record)) {
            return true;
        }
    }
    return false;
}

bool cursor_next(struct cursor *cursor)
{
    return advance(cursor, TAPE_END);
}

/* Goes to the last frame at or before `limit`, searching back through damaged chunks. */
static bool settle_before(struct cursor *cursor, int64_t limit)
{
    struct record record;

    while (record_find_back(cursor->tape, limit, &record)) {
        int64_t chunk =
            MAX(record.position - record.back, cursor->tape->extent(cursor->tape).begin);
        bool arrived =
            cursor->chunk == chunk && cursor->position > chunk && cursor->position <= limit;
        struct cursor before = *cursor;

        if (!arrived) {
            cursor->scan = chunk;
            cursor->chunk = NOWHERE;
        }
        while (advance(cursor, limit))
            arrived = true;
        if (arrived && cursor->position != NOWHERE)
            return true;
        if (cursor->position != NOWHERE && before.next_sequence != before.first_sequence) {
            cursor->scan = before.scan;
            cursor->chunk = before.chunk;
            cursor->first_sequence = before.first_sequence;
            cursor->next_sequence = before.next_sequence;
        }
        limit = chunk - 1;
    }
    return false;
}

bool cursor_previous(struct cursor *cursor)
{
    return cursor->position != NOWHERE && settle_before(cursor, cursor->position - 1);
}

bool cursor_seek(struct cursor *cursor, int64_t position)
{
    if (settle_before(cursor, position))
        return true;
    cursor->scan = cursor->chunk = NOWHERE;
    return cursor_next(cursor);
}

bool cursor_seek_time(struct cursor *cursor, int64_t wall)
{
    return cursor_seek(cursor, record_find_time(cursor->tape, wall));
}

const struct frame *cursor_frame(const struct cursor *cursor)
{
    return cursor->position == NOWHERE ? NULL : cursor->frame;
}

int64_t cursor_position(const struct cursor *cursor)
{
    return cursor->position;
}

struct losses cursor_losses(const struct cursor *cursor)
{
    return cursor->losses;
}
