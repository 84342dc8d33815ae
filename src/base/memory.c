#include "base/memory.h"

#include <err.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static void *checked(void *memory)
{
    if (!memory)
        errx(EXIT_FAILURE, "out of memory");
    return memory;
}

void *allocate(size_t count, size_t size)
{
    return checked(calloc(MAX(count, 1), size));
}

void *reallocate(void *memory, size_t count, size_t size)
{
    return checked(reallocarray(memory, MAX(count, 1), size));
}

void *enlarge(void *memory, size_t old_count, size_t count, size_t size)
{
    /* Unlike realloc and memset, this leaves the pages that nobody writes to unmapped. */
    enum { PIECE = 4096 };
    char *larger = allocate(count, size);

    for (size_t done = 0; memory && done < old_count * size; done += PIECE) {
        size_t length = MIN(PIECE, old_count * size - done);

        if (memcmp(larger + done, (char *)memory + done, length) != 0)
            memcpy(larger + done, (char *)memory + done, length);
    }
    free(memory);
    return larger;
}

char *copy_text(const char *text)
{
    return checked(strdup(text));
}

char *copy_bytes(const char *bytes, size_t length)
{
    return checked(strndup(bytes, length));
}

char *format_text(const char *format, ...)
{
    va_list arguments;
    char *text;

    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return checked(length < 0 ? NULL : text);
}

void replace_text(char **slot, const char *text)
{
    char *copy = text ? copy_text(text) : NULL;

    free(*slot);
    *slot = copy;
}

void *array_reserve(void *items, size_t *capacity, size_t count, size_t size)
{
    if (items && count <= *capacity)
        return items;
    *capacity = MAX(count, MAX(*capacity * 2, 8));
    return reallocate(items, *capacity, size);
}
