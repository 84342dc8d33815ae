#include "store/encoder.h"

#include <err.h>
#include <zstd.h>

#include "store/codec.h"

enum { COMPRESSION_LEVEL = 1 };

struct encoder {
    unsigned frames_per_chunk;
    size_t bytes_per_chunk;
    ZSTD_CCtx *stream;
    uint64_t fingerprint;
    unsigned frames; /* in this chunk */
    size_t size, key_size;
    struct buffer key, plain, payload;
};

struct encoder *encoder_create(unsigned frames_per_chunk, size_t bytes_per_chunk)
{
    struct encoder *encoder = NEW(struct encoder);

    encoder->frames_per_chunk = MIN(frames_per_chunk, LONGEST_CHUNK);
    encoder->bytes_per_chunk = bytes_per_chunk;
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

void encoder_prepare(struct encoder *encoder, const struct frame *frame)
{
    bool full = encoder->frames >= encoder->frames_per_chunk ||
                encoder->size - encoder->key_size >= encoder->bytes_per_chunk;

    if (encoder->size && !full && encoder->fingerprint == frame->schema.fingerprint)
        return;
    encoder->fingerprint = frame->schema.fingerprint;
    buffer_clear(&encoder->key);
    codec_write_key(&encoder->key, frame);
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

static void emit(struct encoder *encoder, enum record_type type, const struct stamp *stamp,
                 struct buffer *out)
{
    const struct record record = {
        .type = type, .back = encoder->size, .sequence = stamp->sequence, .wall = stamp->wall
    };

    record_write(out, &record, &encoder->payload);
    encoder->size += RECORD_HEADER_SIZE + encoder->payload.length;
    buffer_clear(&encoder->payload);
}

static void start_chunk(struct encoder *encoder, const struct stamp *stamp, struct buffer *out)
{
    ZSTD_CCtx_reset(encoder->stream, ZSTD_reset_session_only);
    encoder->frames = 0;
    encoder->size = 0;
    add_compressed(encoder, &encoder->key);
    emit(encoder, RECORD_KEY, stamp, out);
    encoder->key_size = encoder->size;
    buffer_free(&encoder->key);
}

void encoder_write(struct encoder *encoder, const struct frame *frame, struct buffer *out)
{
    if (encoder->key.length)
        start_chunk(encoder, &frame->stamp, out);
    buffer_clear(&encoder->plain);
    codec_write_changes(&encoder->plain, frame);
    stamp_write(&encoder->payload, &frame->stamp);
    add_compressed(encoder, &encoder->plain);
    emit(encoder, RECORD_FRAME, &frame->stamp, out);
    encoder->frames++;
}
