#include "store/record.h"

#include <math.h>
#include <string.h>

/* No text in a payload can hold a NUL, so nobody can plant a record by naming a process. */
static const char sync_word[] = { '\x89', 'h', 'p', 't', 'o', '\0' };

enum { CHECKED_HEADER_SIZE = RECORD_HEADER_SIZE - 4, SCAN_BLOCK = 8192 };

void record_write(struct buffer *out, const struct record *record, const struct buffer *payload)
{
    size_t start = out->length;

    buffer_add(out, sync_word, sizeof sync_word);
    put_fixed(out, FORMAT_VERSION, 1);
    put_fixed(out, record->type, 1);
    put_fixed(out, payload->length, 4);
    put_fixed(out, record->back, 4);
    put_fixed(out, record->sequence, 8);
    put_fixed(out, record->wall, 8);
    put_fixed(out, checksum(payload->data, payload->length), 4);
    put_fixed(out, checksum(out->data + start, CHECKED_HEADER_SIZE), 4);
    buffer_add(out, payload->data, payload->length);
}

static int64_t take_time(struct bytes *in)
{
    int64_t time = (int64_t)take_fixed(in, 8);

    return CLAMP(time, 0, LATEST_TIME);
}

bool record_parse(const void *header, struct record *record)
{
    struct bytes in = bytes_of(header, RECORD_HEADER_SIZE);

    if (memcmp(take_bytes(&in, sizeof sync_word).next, sync_word, sizeof sync_word) != 0)
        return false;
    record->version = (unsigned)take_fixed(&in, 1);
    record->type = (enum record_type)take_fixed(&in, 1);
    record->length = (uint32_t)take_fixed(&in, 4);
    record->back = (uint32_t)take_fixed(&in, 4);
    record->sequence = take_fixed(&in, 8);
    record->wall = take_time(&in);
    record->checksum = (uint32_t)take_fixed(&in, 4);
    return take_fixed(&in, 4) == checksum(header, CHECKED_HEADER_SIZE) &&
           record->length <= LARGEST_PAYLOAD;
}

size_t record_search(const void *bytes, size_t size, struct record *record)
{
    const char *start = bytes, *at = start;

    while (size - (at - start) >= RECORD_HEADER_SIZE &&
           (at = memchr(at, sync_word[0], size - (at - start) - RECORD_HEADER_SIZE + 1))) {
        if (record_parse(at, record))
            return at - start;
        at++;
    }
    return size;
}

static size_t search_back(const char *start, size_t size, struct record *record)
{
    const char *at = start + size - RECORD_HEADER_SIZE + 1;

    while ((at = memrchr(start, sync_word[0], at - start)))
        if (record_parse(at, record))
            return at - start;
    return size;
}

bool record_resembles(const void *bytes, size_t size)
{
    size_t wrong = 0;

    for (size_t i = 0; i < MIN(size, sizeof sync_word); i++)
        wrong += ((const char *)bytes)[i] != sync_word[i];
    return wrong <= (size >= RECORD_HEADER_SIZE);
}

/* Looks for a header that starts in [first, last], from one end or the other. */
static bool find_in_block(struct tape *tape, int64_t first, int64_t last, bool backwards,
                          struct record *record)
{
    char block[SCAN_BLOCK + RECORD_HEADER_SIZE];
    size_t size = last - first + RECORD_HEADER_SIZE;

    if (!tape->read(tape, first, block, size))
        return false;

    size_t offset =
        backwards ? search_back(block, size, record) : record_search(block, size, record);
    record->position = first + (int64_t)offset;
    return offset < size;
}

bool record_find(struct tape *tape, int64_t position, struct record *record)
{
    struct extent extent = tape->extent(tape);
    int64_t last = extent.end - RECORD_HEADER_SIZE;

    /* On an undamaged tape the first try succeeds, so that one reads no more than a header. */
    position = MAX(position, extent.begin);
    for (int64_t size = 1; position <= last; position += size, size = SCAN_BLOCK)
        if (find_in_block(tape, position, MIN(position + size - 1, last), false, record))
            return true;
    return false;
}

bool record_find_back(struct tape *tape, int64_t position, struct record *record)
{
    struct extent extent = tape->extent(tape);

    position = MIN(position, extent.end - RECORD_HEADER_SIZE);
    for (int64_t size = 1; position >= extent.begin; position -= size, size = SCAN_BLOCK)
        if (find_in_block(tape, MAX(position - size + 1, extent.begin), position, true, record))
            return true;
    return false;
}

/*
 * A payload ends in failure at the first header inside it. Otherwise a run of headers that each
 * claim all the rest would take quadratic time.
 */
bool record_load(struct tape *tape, const struct record *record, struct buffer *payload)
{
    struct record inner;

    buffer_clear(payload);
    if (record_end(record) > tape->extent(tape).end)
        return false;
    for (size_t done = 0; done < record->length; done = payload->length) {
        size_t size = MIN(record->length - done, MAX(done, SCAN_BLOCK));
        size_t overlap = MIN(done, RECORD_HEADER_SIZE - 1);

        if (!tape->read(tape, record->position + RECORD_HEADER_SIZE + (int64_t)done,
                        buffer_reserve(payload, size), size))
            return false;
        buffer_commit(payload, size);
        if (record_search(payload->data + done - overlap, overlap + size, &inner) < overlap + size)
            return false;
    }
    return checksum(payload->data, payload->length) == record->checksum;
}

void stamp_write(struct buffer *out, const struct stamp *stamp)
{
    put_fixed(out, stamp->boot, 8);
    put_fixed(out, stamp->interval, 8);
    put_fixed(out, stamp->flags, 1);
    for (int resource = 0; resource < RESOURCE_COUNT; resource++)
        put_float(out, stamp->load[resource]);
}

float load_take(struct bytes *in)
{
    float load = take_float(in);

    return isfinite(load) && load >= 0 ? load : NAN;
}

struct stamp stamp_take(struct bytes *in, const struct record *record)
{
    struct stamp stamp = { .sequence = record->sequence, .wall = record->wall };

    stamp.boot = take_time(in);
    stamp.interval = take_time(in);
    stamp.flags = (unsigned)take_fixed(in, 1);
    for (int resource = 0; resource < RESOURCE_COUNT; resource++)
        stamp.load[resource] = load_take(in);
    return stamp;
}
