#include "base/bytes.h"

#include <string.h>

enum { LONGEST_VARINT = 10 };

void put_fixed(struct buffer *out, uint64_t value, size_t size)
{
    for (size_t i = 0; i < size; i++)
        buffer_add_byte(out, (unsigned char)(value >> 8 * i));
}

void put_float(struct buffer *out, float value)
{
    uint32_t bits;

    memcpy(&bits, &value, sizeof bits);
    put_fixed(out, bits, sizeof bits);
}

void put_double(struct buffer *out, double value)
{
    uint64_t bits;

    memcpy(&bits, &value, sizeof bits);
    put_fixed(out, bits, sizeof bits);
}

void put_varint(struct buffer *out, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        buffer_add_byte(out, (unsigned char)(value | 0x80));
    buffer_add_byte(out, (int)value);
}

void put_difference(struct buffer *out, int64_t value, int64_t base)
{
    uint64_t difference = (uint64_t)value - (uint64_t)base;

    put_varint(out, difference << 1 ^ -(difference >> 63));
}

void put_sized(struct buffer *out, const void *bytes, size_t size)
{
    put_varint(out, size);
    buffer_add(out, bytes, size);
}

void put_text(struct buffer *out, const char *text)
{
    put_sized(out, text, strlen(text));
}

struct bytes take_bytes(struct bytes *in, uint64_t size)
{
    if (in->failed || size > in->left) {
        *in = (struct bytes){ .next = in->next, .failed = true };
        return *in;
    }

    struct bytes part = bytes_of(in->next, size);
    in->next += size;
    in->left -= size;
    return part;
}

uint64_t take_fixed(struct bytes *in, size_t size)
{
    struct bytes part = take_bytes(in, size);
    uint64_t value = 0;

    for (size_t i = 0; i < part.left; i++)
        value |= (uint64_t)part.next[i] << 8 * i;
    return value;
}

float take_float(struct bytes *in)
{
    uint32_t bits = (uint32_t)take_fixed(in, sizeof bits);
    float value;

    memcpy(&value, &bits, sizeof value);
    return value;
}

double take_double(struct bytes *in)
{
    uint64_t bits = take_fixed(in, sizeof bits);
    double value;

    memcpy(&value, &bits, sizeof value);
    return value;
}

uint64_t take_varint(struct bytes *in)
{
    uint64_t value = 0;

    for (size_t i = 0; i < MIN(in->left, LONGEST_VARINT); i++) {
        value |= (uint64_t)(in->next[i] & 0x7f) << 7 * i;
        if (in->next[i] < 0x80) {
            in->next += i + 1;
            in->left -= i + 1;
            return value;
        }
    }
    *in = (struct bytes){ .next = in->next, .failed = true };
    return 0;
}

int64_t take_difference(struct bytes *in, int64_t base)
{
    uint64_t zigzag = take_varint(in);

    return (int64_t)((uint64_t)base + (zigzag >> 1 ^ -(zigzag & 1)));
}

struct bytes take_sized(struct bytes *in)
{
    return take_bytes(in, take_varint(in));
}

char *take_text(struct bytes *in, size_t limit)
{
    struct bytes text = take_sized(in);

    in->failed |= text.left > limit;
    return in->failed ? copy_text("") : copy_bytes((const char *)text.next, text.left);
}

char *take_padded_text(struct bytes *in, uint64_t size)
{
    struct bytes room = take_bytes(in, size);
    const char *text = in->failed || !room.left ? "" : (const char *)room.next;

    return copy_bytes(text, strnlen(text, room.left));
}

/* zlib is optional and recordings are not. The compiler works the table out. */
#define CRC_BIT(crc) ((crc) >> 1 ^ ((crc) % 2 ? 0xedb88320U : 0))
#define CRC_NIBBLE(crc) CRC_BIT(CRC_BIT(CRC_BIT(CRC_BIT(crc))))
#define CRC_FOUR(n) CRC_NIBBLE(n), CRC_NIBBLE((n) + 1), CRC_NIBBLE((n) + 2), CRC_NIBBLE((n) + 3)

uint32_t checksum(const void *bytes, size_t size)
{
    static const uint32_t table[] = { CRC_FOUR(0U), CRC_FOUR(4U), CRC_FOUR(8U), CRC_FOUR(12U) };
    uint32_t crc = UINT32_MAX;

    for (size_t i = 0; i < size; i++) {
        crc ^= ((const unsigned char *)bytes)[i];
        crc = crc >> 4 ^ table[crc & 15];
        crc = crc >> 4 ^ table[crc & 15];
    }
    return ~crc;
}
