#include "store/encoder.h"

#include <err.h>
#include <zstd.h>

#include "store/codec.h"

enum { COMPRESSION_LEVEL = 1 };

struct encoder {
    struct chunk_limits limits;
    ZSTD_CCtx *stream;
    struct described described;
    struct stamp last;
    bool cut;

    /* Of this chunk. */
    unsigned frames;
    size_t size, key_size;
    int64_t time;

    struct buffer key, plain, payload;
};

struct encoder *encoder_create(struct chunk_limits limits)
{
    struct encoder *encoder = NEW(struct encoder);

    encoder->limits = (struct chunk_limits){ LONGEST_CHUNK, LARGEST_PAYLOAD, INT64_MAX };
    encoder_limit(encoder, limits);
    encoder->cut = true;
    encoder->stream = ZSTD_createCCtx();
    if (!encoder->stream)
        errx(EXIT_FAILURE, "out of memory");
    ZSTD_CCtx_setParameter(encoder->stream, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
    ZSTD_CCtx_setParameter(encoder->stream, ZSTD_c_windowLog, WINDOW_LOG);
    return encoder;
}

void encoder_free(struct encoder *encoder)
{
    if (!encoder)
        return;
    ZSTD_freeCCtx(encoder->stream);
    buffer_free(&encoder->key);
    buffer_free(&encoder->plain);
    buffer_free(&encoder->payload);
    free(encoder);
}

void encoder_limit(struct encoder *encoder, struct chunk_limits limits)
{
    if (limits.frames)
        encoder->limits.frames = MIN(encoder->limits.frames, limits.frames);
    if (limits.bytes)
        encoder->limits.bytes = MIN(encoder->limits.bytes, limits.bytes);
    if (limits.time)
        encoder->limits.time = MIN(encoder->limits.time, limits.time);
}

void encoder_cut(struct encoder *encoder)
{
    encoder->cut = true;
}

void encoder_prepare(struct encoder *encoder, const struct frame *frame)
{
    if (!encoder->cut && encoder->frames < encoder->limits.frames &&
        encoder->size - encoder->key_size < encoder->limits.bytes &&
        encoder->time < encoder->limits.time)
        return;
    encoder->cut = false;
    buffer_clear(&encoder->key);
    codec_write_key(&encoder->key, frame, &encoder->described);
}

static void add_compressed(struct encoder *encoder, const struct buffer *plain)
{
    ZSTD_inBuffer in = { plain->data, plain->length, 0 };
    size_t room = ZSTD_compressBound(plain->length), unflushed;

    put_varint(&encoder->payload, plain->length);
    do {
        ZSTD_outBuffer out = { buffer_reserve(&encoder->payload, room), room, 0 };

        unflushed = ZSTD_compressStream2(encoder->stream, &out, &in, ZSTD_e_flush);
        /* With valid parameters, only allocation can fail. */
        if (ZSTD_isError(unflushed))
            errx(EXIT_FAILURE, "out of memory");
        buffer_commit(&encoder->payload, out.pos);
    } while (unflushed);
}

void encoder_add(struct encoder *encoder, enum record_type type, const struct buffer *payload,
                 struct buffer *out)
{
    const struct record record = { .type = type,
                                   .back = encoder->size,
                                   .sequence = encoder->last.sequence,
                                   .wall = encoder->last.wall };

    record_write(out, &record, payload);
    encoder->size += RECORD_HEADER_SIZE + payload->length;
}

static void start_chunk(struct encoder *encoder, struct buffer *out)
{
    ZSTD_CCtx_reset(encoder->stream, ZSTD_reset_session_only);
    encoder->frames = 0;
    encoder->size = 0;
    encoder->time = 0;
    buffer_clear(&encoder->payload);
    add_compressed(encoder, &encoder->key);
    encoder_add(encoder, RECORD_KEY, &encoder->payload, out);
    encoder->key_size = encoder->size;
    buffer_free(&encoder->key);
}

void encoder_write(struct encoder *encoder, const struct frame *frame, struct buffer *out)
{
    encoder->last = frame->stamp;
    if (encoder->key.length)
        start_chunk(encoder, out);
    buffer_clear(&encoder->plain);
    codec_write_changes(&encoder->plain, frame, &encoder->described);
    buffer_clear(&encoder->payload);
    stamp_write(&encoder->payload, &frame->stamp);
    add_compressed(encoder, &encoder->plain);
    encoder_add(encoder, RECORD_FRAME, &encoder->payload, out);
    /* The first frame holds everything, and later ones are far smaller. */
    if (frame->stamp.flags & STAMP_START) {
        buffer_free(&encoder->plain);
        buffer_free(&encoder->payload);
    }
    encoder->frames++;
    encoder->time += frame->stamp.interval;
}
