/* The framing of a tape: checksummed records that a reader can find again after damage. */
#pragma once

#include "base/bytes.h"
#include "model/frame.h"
#include "store/tape.h"

enum {
    FORMAT_VERSION = 1,
    RECORD_HEADER_SIZE = 40,
    LARGEST_PAYLOAD = 128 << 20, /* before and after decompression */
    LONGEST_CHUNK = 4096,        /* frames */
    WINDOW_LOG = 20,             /* of zstd */
};

/* A reader skips the types from RECORD_OPTIONAL on that it does not know, and stops at others. */
enum record_type {
    RECORD_KEY = 1,   /* opens a chunk: the schema, and the state before the chunk's first frame */
    RECORD_FRAME = 2, /* what changed in one interval */
    RECORD_OPTIONAL = 128,
    RECORD_SUMMARY = 128, /* closes a chunk: see outline.h */
    RECORD_NOTE = 129,    /* see note.h */
    RECORD_TRACE = 130,   /* trace events: see extra.h */
};

struct record {
    int64_t position;
    unsigned version;
    enum record_type type;
    uint32_t length;   /* of the payload */
    uint32_t back;     /* how far before this record its chunk's key starts */
    uint64_t sequence; /* these two are those of the frame that it is or belongs to */
    int64_t wall;
    uint32_t checksum; /* of the payload */
};

static inline int64_t record_end(const struct record *record)
{
    return record->position + RECORD_HEADER_SIZE + record->length;
}

/* Where its chunk starts. */
static inline int64_t record_chunk(const struct record *record)
{
    return record->position - record->back;
}

static inline bool record_too_new(const struct record *record)
{
    return record->version > FORMAT_VERSION ||
           (record->type != RECORD_KEY && record->type != RECORD_FRAME &&
            record->type < RECORD_OPTIONAL);
}

/* Appends a record with the type, back, sequence and wall of `record`. */
void record_write(struct buffer *out, const struct record *record, const struct buffer *payload);
/* Parses RECORD_HEADER_SIZE bytes, and leaves the position alone. False if they are no header. */
bool record_parse(const void *header, struct record *record);

/* The offset of the first whole header among these bytes, or else `size`. */
size_t record_search(const void *bytes, size_t size, struct record *record);
/* Whether a file that starts with these bytes is a recording, perhaps with one of them damaged. */
bool record_resembles(const void *bytes, size_t size);

/* The first intact header that starts from `position` on. */
bool record_find(struct tape *tape, int64_t position, struct record *record);
/* The last intact header that starts at `position` or before. */
bool record_find_back(struct tape *tape, int64_t position, struct record *record);
/* Reads the payload. False if it is cut short or damaged. */
bool record_load(struct tape *tape, const struct record *record, struct buffer *payload);

/* Later times would overflow when added up, so readers cut them to this. */
#define LATEST_TIME (INT64_MAX / 2)

/* The uncompressed start of a frame's payload. Its record holds the sequence and wall time. */
void stamp_write(struct buffer *out, const struct stamp *stamp);
struct stamp stamp_take(struct bytes *in, const struct record *record);
/* One load of a stamp. NaN for any number that cannot be one. */
float load_take(struct bytes *in);
