/* Growable bytes, always followed by a NUL so that they can be used as text. Zeroed is empty. */
#pragma once

#include <stdarg.h>
#include <stdint.h>

#include "base/memory.h"

struct buffer {
    char *data;
    size_t length, capacity;
};

/* Returns room for `size` more bytes; buffer_commit() then says how many of them were filled. */
NEVER_NULL char *buffer_reserve(struct buffer *buffer, size_t size);
void buffer_commit(struct buffer *buffer, size_t size);

void buffer_add(struct buffer *buffer, const void *bytes, size_t size);
void buffer_add_text(struct buffer *buffer, const char *text);
void buffer_repeat(struct buffer *buffer, char byte, size_t count);
void buffer_printf(struct buffer *buffer, const char *format, ...) PRINTF(2, 3);
void buffer_vprintf(struct buffer *buffer, const char *format, va_list arguments) PRINTF(2, 0);

static inline void buffer_add_byte(struct buffer *buffer, int byte)
{
    if (buffer->length + 1 >= buffer->capacity)
        buffer_reserve(buffer, 1);
    buffer->data[buffer->length++] = (char)byte;
    buffer->data[buffer->length] = '\0';
}

static inline const char *buffer_text(const struct buffer *buffer)
{
    return buffer->data ? buffer->data : "";
}

void buffer_truncate(struct buffer *buffer, size_t length);
void buffer_clear(struct buffer *buffer);
/* Hands the text to the caller, who frees it, and leaves the buffer empty. */
NEVER_NULL char *buffer_take(struct buffer *buffer);
void buffer_free(struct buffer *buffer);
