#include "store/cursor.h"

#include <err.h>
#include <zstd.h>

#include "store/codec.h"
#include "store/outline.h"

#define NOWHERE INT64_C(-1)

struct cursor {
    struct tape *tape;
    struct frame *frame;
    int64_t position; /* of the frame */
    int64_t scan;     /* where the next record should start */
    struct losses losses;
    int64_t damage_counted; /* damage before this position is in `losses` already */
    bool astray;            /* something was lost since the last frame */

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

void cursor_narrow(struct cursor *cursor, const struct words *names)
{
    cursor->frame->only_columns = names;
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
        cursor->losses.damaged_places += !cursor->astray;
        cursor->damage_counted = position + 1;
    }
    cursor->astray = true;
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
        if (cursor->scan < tape->extent(tape).begin && record->position > cursor->scan) {
            cursor->losses.overtaken++;
            cursor->astray = true;
        } else if (record->position > cursor->scan) {
            count_damage(cursor, cursor->scan);
        }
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

    if (cursor->chunk == NOWHERE || record_chunk(record) != cursor->chunk ||
        record->sequence != cursor->next_sequence || index >= LONGEST_CHUNK) {
        count_damage(cursor, record->position);
        return false;
    }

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
    cursor->astray = false;
    return true;
}

static bool advance(struct cursor *cursor, int64_t limit)
{
    struct record record;

    while (next_record(cursor, limit, &record)) {
        if (record_too_new(&record)) {
            cursor->losses.too_new = cursor->astray = true;
            cursor->chunk = NOWHERE;
        } else if (record.type == RECORD_KEY) {
            hold_key(cursor, &record);
        } else if (record.type == RECORD_FRAME && apply_frame(cursor, &record)) {
            return true;
        }
    }
    return false;
}

/* Undoes a search that decoded nothing. A key that was waiting for its frame is read again. */
static void resume(struct cursor *cursor, const struct cursor *before)
{
    bool key_waits = before->chunk != NOWHERE && before->next_sequence == before->first_sequence;

    cursor->scan = key_waits ? before->chunk : before->scan;
    cursor->chunk = key_waits ? NOWHERE : before->chunk;
    cursor->first_sequence = before->first_sequence;
    cursor->next_sequence = before->next_sequence;
}

/* Goes to the last frame at or before `limit`, searching back through damaged chunks. */
static bool settle_before(struct cursor *cursor, int64_t limit)
{
    struct record record;

    while (record_find_back(cursor->tape, limit, &record)) {
        int64_t chunk = MAX(record_chunk(&record), cursor->tape->extent(cursor->tape).begin);
        bool arrived =
            cursor->chunk == chunk && cursor->position > chunk && cursor->position <= limit;
        int64_t last_good = arrived ? cursor->position : NOWHERE;
        struct cursor before = *cursor;

        if (!arrived) {
            cursor->scan = chunk;
            cursor->chunk = NOWHERE;
        }
        while (advance(cursor, limit))
            last_good = cursor->position;
        if (last_good != NOWHERE && cursor->position != NOWHERE)
            return true;
        if (cursor->position != NOWHERE)
            resume(cursor, &before);
        /* A frame that made no sense may have destroyed a good one, which is decoded again. */
        limit = last_good != NOWHERE ? last_good : chunk - 1;
    }
    return false;
}

/* A frame that cannot be decoded destroys the one before it, so a failed move makes that anew. */
static bool stay_at(struct cursor *cursor, int64_t position)
{
    if (position != NOWHERE && cursor->position == NOWHERE)
        settle_before(cursor, position);
    return false;
}

bool cursor_next(struct cursor *cursor)
{
    struct extent extent = cursor->tape->extent(cursor->tape);
    int64_t position = cursor->position;

    if (advance(cursor, TAPE_END))
        return true;

    int64_t scan = MAX(cursor->scan, extent.begin);
    if (!extent.growing && scan < extent.end)
        count_damage(cursor, scan);
    return stay_at(cursor, position);
}

bool cursor_previous(struct cursor *cursor)
{
    int64_t position = cursor->position;

    return position != NOWHERE &&
           (settle_before(cursor, position - 1) || stay_at(cursor, position));
}

bool cursor_seek(struct cursor *cursor, int64_t position)
{
    struct cursor before = *cursor;

    if (settle_before(cursor, position))
        return true;
    cursor->scan = cursor->chunk = NOWHERE;
    if (cursor_next(cursor))
        return true;
    if (cursor->position != NOWHERE)
        resume(cursor, &before);
    return false;
}

bool cursor_seek_time(struct cursor *cursor, int64_t wall)
{
    return cursor_seek(cursor, outline_first_from(cursor->tape, wall));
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
