#include "analysis/symbol_jit.h"

#include <ctype.h>
#include <string.h>

enum { LONGEST_NAME = 1024 };

static bool take_hexadecimal(const char **text, uint64_t *number)
{
    char *end;

    if (!isxdigit((unsigned char)**text))
        return false;
    *number = strtoull(*text, &end, 16);
    *text = end + 1;
    return *end == ' ';
}

/* `end` points at the line's newline. */
static void add_line(struct jit_names *jit, const char *line, const char *end)
{
    uint64_t start, size;

    if (!take_hexadecimal(&line, &start) || !take_hexadecimal(&line, &size) || line == end)
        return;
    ARRAY_PUSH(&jit->ranges, (struct range){ start, start + size, jit->names.length });
    buffer_add(&jit->names, line, MIN(end - line, LONGEST_NAME));
    buffer_add_byte(&jit->names, '\0');
}

size_t jit_names_add(struct jit_names *jit, const char *text, size_t size)
{
    size_t done = 0;

    for (const char *end; (end = memchr(text + done, '\n', size - done)); done = end + 1 - text)
        add_line(jit, text + done, end);
    if (done)
        ranges_sort(&jit->ranges);
    return done;
}

const char *jit_names_find(const struct jit_names *jit, uint64_t address)
{
    const struct range *range = ranges_find(&jit->ranges, address);

    return range ? jit->names.data + range->value : NULL;
}

void jit_names_free(struct jit_names *jit)
{
    ARRAY_FREE(&jit->ranges);
    buffer_free(&jit->names);
}
