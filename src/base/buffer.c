#include "base/buffer.h"

#include <stdio.h>
#include <string.h>

char *buffer_reserve(struct buffer *buffer, size_t size)
{
    buffer->data = array_reserve(buffer->data, &buffer->capacity, buffer->length + size + 1, 1);
    buffer->data[buffer->length] = '\0';
    return buffer->data + buffer->length;
}

void buffer_commit(struct buffer *buffer, size_t size)
{
    buffer->length += size;
    buffer->data[buffer->length] = '\0';
}

void buffer_add(struct buffer *buffer, const void *bytes, size_t size)
{
    char *room = buffer_reserve(buffer, size);

    if (size)
        memcpy(room, bytes, size);
    buffer_commit(buffer, size);
}

void buffer_add_text(struct buffer *buffer, const char *text)
{
    buffer_add(buffer, text, strlen(text));
}

void buffer_repeat(struct buffer *buffer, char byte, size_t count)
{
    memset(buffer_reserve(buffer, count), byte, count);
    buffer_commit(buffer, count);
}

void buffer_vprintf(struct buffer *buffer, const char *format, va_list arguments)
{
    enum { USUAL_SIZE = 128 };
    va_list again;

    va_copy(again, arguments);
    int length = vsnprintf(buffer_reserve(buffer, USUAL_SIZE), USUAL_SIZE + 1, format, arguments);
    if (length > USUAL_SIZE)
        vsnprintf(buffer_reserve(buffer, length), (size_t)length + 1, format, again);
    va_end(again);
    buffer_commit(buffer, MAX(length, 0));
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    buffer_vprintf(buffer, format, arguments);
    va_end(arguments);
}

void buffer_truncate(struct buffer *buffer, size_t length)
{
    if (length < buffer->length) {
        buffer->length = length;
        buffer->data[length] = '\0';
    }
}

void buffer_clear(struct buffer *buffer)
{
    buffer_truncate(buffer, 0);
}

char *buffer_take(struct buffer *buffer)
{
    char *text = buffer->data ? buffer->data : copy_text("");

    *buffer = (struct buffer){ 0 };
    return text;
}

void buffer_free(struct buffer *buffer)
{
    free(buffer->data);
    *buffer = (struct buffer){ 0 };
}
