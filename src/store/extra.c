#include "store/extra.h"

#include <err.h>
#include <zstd.h>

enum { COMPRESSION_LEVEL = 1 };

void extra_pack(struct buffer *payload, const void *bytes, size_t size)
{
    size_t room = ZSTD_compressBound(size);
    size_t packed =
        ZSTD_compress(buffer_reserve(payload, room), room, bytes, size, COMPRESSION_LEVEL);

    /* With that much room, only allocation can fail. */
    if (ZSTD_isError(packed))
        errx(EXIT_FAILURE, "out of memory");
    buffer_commit(payload, packed);
}

static bool unpack(const struct buffer *payload, struct buffer *plain)
{
    unsigned long long size = ZSTD_getFrameContentSize(payload->data, payload->length);

    buffer_clear(plain);
    if (size > LARGEST_PAYLOAD ||
        ZSTD_decompress(buffer_reserve(plain, size), size, payload->data, payload->length) != size)
        return false;
    buffer_commit(plain, size);
    return true;
}

bool extras_next(struct extras *extras)
{
    struct extent extent = extras->tape->extent(extras->tape);
    struct record *record = &extras->record;

    extras->position = MAX(extras->position, extent.begin);
    for (int64_t from = extras->position; record_find(extras->tape, from, record);) {
        if (!record_load(extras->tape, record, &extras->payload)) {
            from = record->position + 1;
            continue;
        }
        extras->damaged_places += record->position > extras->position;
        from = extras->position = record_end(record);
        if (record->type != extras->type || record_too_new(record))
            continue;
        if (unpack(&extras->payload, &extras->plain))
            return true;
        extras->damaged_places++;
    }
    if (!extent.growing && extras->position < extent.end) {
        extras->damaged_places++;
        extras->position = extent.end;
    }
    return false;
}

void extras_free(struct extras *extras)
{
    buffer_free(&extras->plain);
    buffer_free(&extras->payload);
}
