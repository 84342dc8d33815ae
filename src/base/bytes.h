/* Little-endian integers and varints: appended to a buffer, and taken from untrusted bytes. */
#pragma once

#include <stdbool.h>

#include "base/buffer.h"

void put_fixed(struct buffer *out, uint64_t value, size_t size);
void put_float(struct buffer *out, float value);
void put_double(struct buffer *out, double value);
void put_varint(struct buffer *out, uint64_t value);
/* The zigzag varint of value - base. The subtraction wraps, so any two values will do. */
void put_difference(struct buffer *out, int64_t value, int64_t base);
/* A varint length, then the bytes. */
void put_sized(struct buffer *out, const void *bytes, size_t size);
void put_text(struct buffer *out, const char *text);

/* Taking more than there is sets `failed` and yields zeros, so callers check once at the end. */
struct bytes {
    const unsigned char *next;
    size_t left;
    bool failed;
};

static inline struct bytes bytes_of(const void *data, size_t size)
{
    return (struct bytes){ .next = data, .left = size };
}

uint64_t take_fixed(struct bytes *in, size_t size);
float take_float(struct bytes *in);
double take_double(struct bytes *in);
uint64_t take_varint(struct bytes *in);
int64_t take_difference(struct bytes *in, int64_t base);
struct bytes take_bytes(struct bytes *in, uint64_t size);
struct bytes take_sized(struct bytes *in);
/* The caller frees the text. One longer than `limit` is a failure. */
char *take_text(struct bytes *in, size_t limit);
/* The same for a text in `size` bytes, which ends early at a NUL. */
char *take_padded_text(struct bytes *in, uint64_t size);

/* CRC-32 as zlib computes it. */
uint32_t checksum(const void *bytes, size_t size);
