/* A tape in a buffer, which counts the bytes that are read. */
#pragma once

#include <string.h>

#include "base/buffer.h"
#include "store/tape.h"

struct memory {
    struct tape tape;
    struct buffer bytes;
    size_t bytes_read;
};

static inline struct extent memory_extent(struct tape *tape)
{
    return (struct extent){ .end = (int64_t)((struct memory *)tape)->bytes.length };
}

static inline bool memory_read(struct tape *tape, int64_t position, void *bytes, size_t size)
{
    struct memory *memory = (struct memory *)tape;

    if (position < 0 || position + size > memory->bytes.length)
        return false;
    memcpy(bytes, memory->bytes.data + position, size);
    memory->bytes_read += size;
    return true;
}

#define EMPTY_MEMORY ((struct memory){ .tape = { memory_extent, memory_read, -1 } })
