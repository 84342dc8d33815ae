#include "store/ring.h"

#include <string.h>
#include <unistd.h>

#include "base/thread.h"
#include "store/record.h"

struct chunk {
    int64_t position;
    struct buffer bytes;
};

struct ring {
    struct tape tape;
    size_t limit;
    pthread_mutex_t lock;
    int listener;
    struct extent extent;
    ARRAY(struct chunk) chunks;
};

static struct extent get_extent(struct tape *tape)
{
    struct ring *ring = (struct ring *)tape;

    pthread_mutex_lock(&ring->lock);
    struct extent extent = ring->extent;
    pthread_mutex_unlock(&ring->lock);
    return extent;
}

static const struct chunk *chunk_at(const struct ring *ring, int64_t position)
{
    size_t low = 0, high = ring->chunks.count;

    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;

        if (ring->chunks.items[middle].position <= position)
            low = middle;
        else
            high = middle;
    }
    return &ring->chunks.items[low];
}

static bool read_bytes(struct tape *tape, int64_t position, void *bytes, size_t size)
{
    struct ring *ring = (struct ring *)tape;

    pthread_mutex_lock(&ring->lock);
    bool held = position >= ring->extent.begin && position + (int64_t)size <= ring->extent.end;
    for (size_t done = 0; held && done < size;) {
        const struct chunk *chunk = chunk_at(ring, position + (int64_t)done);
        size_t offset = position + done - chunk->position;
        size_t part = MIN(size - done, chunk->bytes.length - offset);

        memcpy((char *)bytes + done, chunk->bytes.data + offset, part);
        done += part;
    }
    pthread_mutex_unlock(&ring->lock);
    return held;
}

struct ring *ring_create(size_t limit, struct error *error)
{
    int bell = bell_create(error);

    if (bell < 0)
        return NULL;

    struct ring *ring = NEW(struct ring);
    ring->tape = (struct tape){ .extent = get_extent, .read = read_bytes, .bell = bell };
    ring->limit = limit;
    ring->listener = -1;
    ring->extent.growing = true;
    pthread_mutex_init(&ring->lock, NULL);
    return ring;
}

void ring_free(struct ring *ring)
{
    if (!ring)
        return;
    ARRAY_EACH(chunk, &ring->chunks)
        buffer_free(&chunk->bytes);
    ARRAY_FREE(&ring->chunks);
    pthread_mutex_destroy(&ring->lock);
    close(ring->tape.bell);
    free(ring);
}

struct tape *ring_tape(struct ring *ring)
{
    return &ring->tape;
}

static void start_chunk(struct ring *ring)
{
    if (ring->chunks.count) {
        struct buffer *full = &ring->chunks.items[ring->chunks.count - 1].bytes;

        full->capacity = full->length + 1;
        full->data = reallocate(full->data, full->capacity, 1);
    }
    ARRAY_PUSH(&ring->chunks, (struct chunk){ .position = ring->extent.end });
}

/* The two newest chunks always stay. */
static void make_room(struct ring *ring, size_t size)
{
    struct chunk *chunks = ring->chunks.items;
    size_t gone = 0;

    while (ring->chunks.count - gone > 2 &&
           (size_t)(ring->extent.end - chunks[gone].position) + size > ring->limit)
        buffer_free(&chunks[gone++].bytes);
    if (!gone)
        return;
    ring->chunks.count -= gone;
    memmove(chunks, chunks + gone, ring->chunks.count * sizeof *chunks);
    ring->extent.begin = chunks[0].position;
}

static void unlock_and_announce(struct ring *ring)
{
    if (ring->listener >= 0)
        bell_ring(ring->listener);
    pthread_mutex_unlock(&ring->lock);
    bell_ring(ring->tape.bell);
}

void ring_listen(struct ring *ring, int bell)
{
    pthread_mutex_lock(&ring->lock);
    ring->listener = bell;
    pthread_mutex_unlock(&ring->lock);
}

/* Bytes without any key among them are cut into pieces too, so that they can be dropped. */
static void add_bytes(struct ring *ring, const char *bytes, size_t size, bool opens_chunk)
{
    if (opens_chunk || !ring->chunks.count ||
        ring->chunks.items[ring->chunks.count - 1].bytes.length > LARGEST_PAYLOAD)
        start_chunk(ring);
    buffer_add(&ring->chunks.items[ring->chunks.count - 1].bytes, bytes, size);
    ring->extent.end += (int64_t)size;
}

void ring_append(struct ring *ring, const void *bytes, size_t size)
{
    const char *next = bytes;
    struct record record;

    pthread_mutex_lock(&ring->lock);
    make_room(ring, size);
    for (size_t part; size; next += part, size -= part) {
        bool at_header = (part = record_search(next, size, &record)) == 0;

        if (at_header)
            part = MIN(size, RECORD_HEADER_SIZE + record.length);
        add_bytes(ring, next, part, at_header && record.type == RECORD_KEY);
    }
    unlock_and_announce(ring);
}

void ring_finish(struct ring *ring)
{
    pthread_mutex_lock(&ring->lock);
    ring->extent.growing = false;
    unlock_and_announce(ring);
}
