#include "collectors/stacks/perf_data.h"

#include <errno.h>
#include <string.h>
#include <zstd.h>

#include "base/bytes.h"
#include "base/quantity.h"

/* Records wait this long at most for earlier ones from other CPUs. */
#define LONGEST_QUEUE (256 * MIB)
#define LARGEST_SECTION (16 * MIB)

enum { MOST_EVENTS = 4096, MOST_IDS = 1 << 22, PIPE_HEADER_SIZE = 16, BUILD_ID_ROOM = 20 };
enum { FEATURE_BUILD_IDS = 2, FEATURE_EVENT_NAMES = 12, FEATURE_FOLDER = 24 };
enum { BUILD_ID_HAS_SIZE = 1 << 15 };

/* The types that perf adds to the kernel's. */
enum {
    RECORD_EVENT = 64,
    RECORD_TRACING_DATA = 66,
    RECORD_BUILD_ID = 67,
    RECORD_ROUND = 68,
    RECORD_HARDWARE_TRACE = 71,
    RECORD_FEATURE = 80,
    RECORD_COMPRESSED = 81,
    RECORD_COMPRESSED_PADDED = 83,
};

struct section {
    uint64_t offset, size;
};

struct file_header {
    char magic[8];
    uint64_t size, event_size;
    struct section events, data, unused;
    uint64_t features[4];
};

struct queued {
    int64_t time;
    uint64_t order;
    int event;
    struct perf_event_header *header;
};

struct reader {
    FILE *stream;
    const struct perf_data_visitor *visitor;
    struct error *error;
    recorded_event_list events;
    struct map event_by_id;
    struct buffer section;

    ARRAY(struct queued) queue;
    size_t queued_bytes;
    uint64_t taken;
    int64_t latest, latest_before_round;

    ZSTD_DStream *decompressor;
    struct buffer unpacked;
};

static bool fail_damaged(struct reader *reader, const char *part)
{
    return fail(reader->error, "%s is damaged; record it again", part);
}

static bool fail_reading(struct reader *reader)
{
    if (ferror(reader->stream))
        return fail_system(reader->error, errno, "cannot read it");
    return fail(reader->error, "the file is truncated; copy or record it again");
}

static bool read_exactly(struct reader *reader, void *bytes, size_t size)
{
    return fread(bytes, 1, size, reader->stream) == size || fail_reading(reader);
}

static bool seek(struct reader *reader, uint64_t offset)
{
    if (offset <= INT64_MAX && fseeko(reader->stream, (off_t)offset, SEEK_SET) == 0)
        return true;
    return errno == ESPIPE ? fail(reader->error, "only the output of 'perf record -o -' can come "
                                                 "through a pipe; name the file instead")
                           : fail_reading(reader);
}

/* The bytes last until the next section is read. */
static bool read_section(struct reader *reader, struct section section, struct bytes *contents)
{
    if (section.size > LARGEST_SECTION)
        return fail_damaged(reader, "its header");
    buffer_clear(&reader->section);

    char *room = buffer_reserve(&reader->section, section.size);
    *contents = bytes_of(room, section.size);
    return seek(reader, section.offset) && read_exactly(reader, room, section.size);
}

static bool add_event(struct reader *reader, struct bytes attr)
{
    struct recorded_event event = { 0 };

    if (attr.left < PERF_ATTR_SIZE_VER0 || reader->events.count == MOST_EVENTS)
        return fail_damaged(reader, "its list of events");
    memcpy(&event.attr, attr.next, MIN(attr.left, sizeof event.attr));
    ARRAY_PUSH(&reader->events, event);
    return true;
}

/* The ids are those of the last event that was added. */
static bool add_ids(struct reader *reader, struct bytes ids)
{
    while (ids.left >= sizeof(uint64_t) && reader->event_by_id.count < MOST_IDS)
        map_put(&reader->event_by_id, KEY(take_fixed(&ids, sizeof(uint64_t)), 0))->number =
            reader->events.count - 1;
    return ids.left < sizeof(uint64_t) || fail_damaged(reader, "its list of events");
}

static void take_event_names(struct reader *reader, struct bytes in)
{
    uint64_t count = take_fixed(&in, sizeof(uint32_t)),
             attr_size = take_fixed(&in, sizeof(uint32_t));

    for (size_t i = 0; i < MIN(count, reader->events.count) && !in.failed; i++) {
        take_bytes(&in, attr_size);

        uint64_t ids = take_fixed(&in, sizeof(uint32_t));
        free(reader->events.items[i].name);
        reader->events.items[i].name = take_padded_text(&in, take_fixed(&in, sizeof(uint32_t)));
        take_bytes(&in, ids * sizeof(uint64_t));
    }
}

static void take_build_ids(struct reader *reader, struct bytes in)
{
    while (in.left && !in.failed) {
        take_fixed(&in, sizeof(uint32_t));

        uint64_t misc = take_fixed(&in, sizeof(uint16_t)), size = take_fixed(&in, sizeof(uint16_t));
        struct bytes entry = take_bytes(&in, size - sizeof(struct perf_event_header));
        take_fixed(&entry, sizeof(pid_t));

        struct bytes id = take_bytes(&entry, BUILD_ID_ROOM);
        size_t id_size = take_fixed(&entry, sizeof(uint32_t)) & UINT8_MAX;
        if (entry.failed)
            return;

        char *path = take_padded_text(&entry, entry.left);
        reader->visitor->build_id(reader->visitor->context, path, id.next,
                                  misc & BUILD_ID_HAS_SIZE ? MIN(id_size, id.left) : id.left);
        free(path);
    }
}

/* All of a file's events keep their ids in the same place. */
static int event_of(const struct reader *reader, const struct perf_event_header *header)
{
    uint64_t type = reader->events.items[0].attr.sample_type, id = 0;
    uint64_t before = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR;

    if (type & PERF_SAMPLE_IDENTIFIER) {
        id = perf_record_id(header);
    } else if ((type & PERF_SAMPLE_ID) && header->type == PERF_RECORD_SAMPLE) {
        struct bytes in = bytes_of(header + 1, header->size - sizeof *header);

        take_bytes(&in, __builtin_popcountll(type & before) * sizeof id);
        id = take_fixed(&in, sizeof id);
    }

    const struct map_entry *known = map_find(&reader->event_by_id, KEY(id, 0));
    return known ? (int)known->number : 0;
}

static int compare_queued(const void *left, const void *right)
{
    const struct queued *a = left, *b = right;

    return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a->order, b->order);
}

static bool deliver(struct reader *reader, int64_t until)
{
    struct perf_record record;
    size_t kept = 0;
    bool good = true;

    ARRAY_SORT(&reader->queue, compare_queued);
    ARRAY_EACH(queued, &reader->queue) {
        if (!good || queued->time > until) {
            reader->queue.items[kept++] = *queued;
            continue;
        }
        perf_record_parse(queued->header, &reader->events.items[queued->event].attr, &record);
        record.event = queued->event;
        record.time = queued->time;
        good = reader->visitor->record(reader->visitor->context, &record, &reader->events,
                                       reader->error);
        reader->queued_bytes -= queued->header->size + sizeof *queued;
        free(queued->header);
    }
    reader->queue.count = kept;
    return good;
}

/* `bytes` need not be aligned. */
static bool enqueue(struct reader *reader, const void *bytes, size_t size)
{
    struct perf_record record;

    if (!reader->events.count)
        return fail_damaged(reader, "its list of events");

    struct perf_event_header *header = memcpy(reallocate(NULL, size, 1), bytes, size);
    int event = event_of(reader, header);
    const struct perf_event_attr *attr = &reader->events.items[event].attr;
    bool sample = header->type == PERF_RECORD_SAMPLE;

    if (!perf_record_parse(header, attr, &record) && sample) {
        free(header);
        return fail_damaged(reader, "a sample");
    }
    if (!sample && !attr->sample_id_all)
        record.time = reader->latest;
    ARRAY_PUSH(&reader->queue, (struct queued){ record.time, reader->taken++, event, header });
    reader->latest = MAX(reader->latest, record.time);
    reader->queued_bytes += size + sizeof(struct queued);
    return reader->queued_bytes < LONGEST_QUEUE || deliver(reader, INT64_MAX);
}

/* perf empties each CPU's buffer in turn, so all is in order up to the round before the last. */
static bool finish_round(struct reader *reader)
{
    int64_t until = reader->latest_before_round;

    reader->latest_before_round = reader->latest;
    return until == reader->latest || deliver(reader, until);
}

static bool enqueue_unpacked(struct reader *reader)
{
    struct buffer *unpacked = &reader->unpacked;
    struct perf_event_header header;
    size_t done = 0;

    for (; unpacked->length - done >= sizeof header; done += header.size) {
        memcpy(&header, unpacked->data + done, sizeof header);
        if (header.size < sizeof header)
            return fail_damaged(reader, "a compressed record");
        if (header.size > unpacked->length - done)
            break;
        if (header.type < RECORD_EVENT && !enqueue(reader, unpacked->data + done, header.size))
            return false;
    }
    memmove(unpacked->data, unpacked->data + done, unpacked->length - done);
    buffer_truncate(unpacked, unpacked->length - done);
    return true;
}

/* All the compressed records form one stream, which they cut anywhere. */
static bool unpack(struct reader *reader, struct bytes packed)
{
    ZSTD_inBuffer in = { packed.next, packed.left, 0 };
    size_t room = ZSTD_DStreamOutSize();

    if (!reader->decompressor && !(reader->decompressor = ZSTD_createDStream()))
        return fail_system(reader->error, ENOMEM, "cannot decompress it");
    for (bool full = true; full || in.pos < in.size;) {
        ZSTD_outBuffer out = { buffer_reserve(&reader->unpacked, room), room, 0 };

        if (ZSTD_isError(ZSTD_decompressStream(reader->decompressor, &out, &in)))
            return fail_damaged(reader, "a compressed record");
        buffer_commit(&reader->unpacked, out.pos);
        full = out.pos == room;
        if (!enqueue_unpacked(reader))
            return false;
    }
    return true;
}

static bool take_piped_event(struct reader *reader, struct bytes body)
{
    struct bytes sizing = body;

    take_fixed(&sizing, sizeof(uint32_t));
    return add_event(reader, take_bytes(&body, take_fixed(&sizing, sizeof(uint32_t)))) &&
           add_ids(reader, body);
}

/* Sets *trailing to the bytes that follow the record without being counted in its size. */
static bool take_record(struct reader *reader, const struct perf_event_header *header,
                        uint64_t *trailing)
{
    struct bytes body = bytes_of(header + 1, header->size - sizeof *header);

    switch (header->type) {
    case RECORD_EVENT:
        return take_piped_event(reader, body);
    case RECORD_TRACING_DATA:
        *trailing = take_fixed(&body, sizeof(uint32_t));
        return true;
    case RECORD_HARDWARE_TRACE:
        *trailing = take_fixed(&body, sizeof(uint64_t));
        return true;
    case RECORD_BUILD_ID:
        take_build_ids(reader, bytes_of(header, header->size));
        return true;
    case RECORD_FEATURE:
        if (take_fixed(&body, sizeof(uint64_t)) == FEATURE_EVENT_NAMES)
            take_event_names(reader, body);
        return true;
    case RECORD_ROUND:
        return finish_round(reader);
    case RECORD_COMPRESSED:
        return unpack(reader, body);
    case RECORD_COMPRESSED_PADDED:
        return unpack(reader, take_bytes(&body, take_fixed(&body, sizeof(uint64_t))));
    default:
        return header->type >= RECORD_EVENT || enqueue(reader, header, header->size);
    }
}

static bool at_end(FILE *stream)
{
    return ungetc(getc(stream), stream) == EOF && !ferror(stream);
}

/* A size of 0 means up to the end of the stream. */
static bool read_records(struct reader *reader, uint64_t size)
{
    struct perf_event_header *header = allocate(UINT16_MAX + 1, 1);
    uint64_t done = 0, reported = 0;
    bool good = true;

    while (good && (size ? done < size : !at_end(reader->stream))) {
        uint64_t trailing = 0;

        good = read_exactly(reader, header, sizeof *header) &&
               (header->size >= sizeof *header || fail_damaged(reader, "a record")) &&
               read_exactly(reader, header + 1, header->size - sizeof *header) &&
               take_record(reader, header, &trailing);
        done += header->size + trailing;
        for (size_t piece; good && (piece = MIN(trailing, UINT16_MAX)); trailing -= piece)
            good = read_exactly(reader, header, piece);
        if (size && reader->visitor->report && done - reported > 4 * MIB) {
            reader->visitor->report("reading samples", 100.0 * (double)done / (double)size);
            reported = done;
        }
    }
    free(header);
    return good && (!reader->unpacked.length || fail_reading(reader)) && deliver(reader, INT64_MAX);
}

static bool read_events(struct reader *reader, const struct file_header *header)
{
    struct section ids;
    struct bytes in;

    if (header->event_size <= sizeof ids)
        return fail_damaged(reader, "its header");
    for (uint64_t i = 0; i < header->events.size / header->event_size; i++) {
        struct section attr = { header->events.offset + i * header->event_size,
                                header->event_size - sizeof ids };

        if (!read_section(reader, attr, &in) || !add_event(reader, in) ||
            !read_exactly(reader, &ids, sizeof ids) || !read_section(reader, ids, &in) ||
            !add_ids(reader, in))
            return false;
    }
    return true;
}

/* A table after the records locates each feature that the header has a bit for. */
static bool read_features(struct reader *reader, const struct file_header *header)
{
    uint64_t place = header->data.offset + header->data.size;
    struct section section;
    struct bytes in;

    for (unsigned feature = 0; feature < 64; feature++) {
        if (!(header->features[0] >> feature & 1))
            continue;
        if (!seek(reader, place) || !read_exactly(reader, &section, sizeof section))
            return false;
        place += sizeof section;
        /* Of the others, the last byte is read, to notice a file that was cut short there. */
        if (feature != FEATURE_BUILD_IDS && feature != FEATURE_EVENT_NAMES && section.size)
            section = (struct section){ section.offset + section.size - 1, 1 };
        if (!read_section(reader, section, &in))
            return false;
        if (feature == FEATURE_BUILD_IDS)
            take_build_ids(reader, in);
        if (feature == FEATURE_EVENT_NAMES)
            take_event_names(reader, in);
    }
    return true;
}

static bool read_file(struct reader *reader)
{
    struct file_header header = { 0 };
    size_t got = fread(&header, 1, PIPE_HEADER_SIZE, reader->stream);

    if (memcmp(header.magic, "2ELIFREP", sizeof header.magic) == 0)
        return fail(reader->error, "it was recorded on a machine of the other byte order");
    if (!ferror(reader->stream) && memcmp(header.magic, "PERFILE2", sizeof header.magic) != 0)
        return fail(reader->error, "this is not a file of 'perf record'");
    if (got < PIPE_HEADER_SIZE)
        return fail_reading(reader);
    if (header.size == PIPE_HEADER_SIZE)
        return read_records(reader, 0);
    if (!read_exactly(reader, &header.event_size, sizeof header - PIPE_HEADER_SIZE))
        return false;
    if (header.features[0] >> FEATURE_FOLDER & 1)
        return fail(reader->error, "it is one of a folder of files; record without --threads");
    if (!header.data.size)
        return fail(reader->error, "the file is truncated, as 'perf record' never finished it");
    return read_events(reader, &header) && read_features(reader, &header) &&
           seek(reader, header.data.offset) && read_records(reader, header.data.size);
}

bool perf_data_read(FILE *stream, const struct perf_data_visitor *visitor, struct error *error)
{
    struct reader reader = { .stream = stream, .visitor = visitor, .error = error };
    bool good = read_file(&reader);

    ARRAY_EACH(event, &reader.events)
        free(event->name);
    ARRAY_EACH(queued, &reader.queue)
        free(queued->header);
    ARRAY_FREE(&reader.events);
    ARRAY_FREE(&reader.queue);
    map_free(&reader.event_by_id);
    buffer_free(&reader.section);
    buffer_free(&reader.unpacked);
    ZSTD_freeDStream(reader.decompressor);
    return good;
}
