#include "base/text.h"

#include <langinfo.h>
#include <limits.h>
#include <string.h>
#include <wchar.h>

enum { ESCAPE_WIDTH = 4 };

bool text_is_utf8(void)
{
    return strcmp(nl_langinfo(CODESET), "UTF-8") == 0;
}

size_t text_decode(const char *text, uint32_t *code)
{
    static const uint32_t least[] = { [2] = 0x80, [3] = 0x800, [4] = 0x10000 };
    const unsigned char *bytes = (const unsigned char *)text;

    *code = bytes[0];
    if (bytes[0] < 0x80)
        return 1;
    if (bytes[0] < 0xc2 || bytes[0] > 0xf4)
        return 0;

    size_t length = bytes[0] < 0xe0 ? 2 : bytes[0] < 0xf0 ? 3 : 4;
    *code &= 0x7fU >> length;
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        *code = *code << 6 | (bytes[i] & 0x3f);
    }
    bool surrogate = *code >= 0xd800 && *code <= 0xdfff;
    return *code < least[length] || *code > 0x10ffff || surrogate ? 0 : length;
}

bool text_is_control(uint32_t code)
{
    return code < 0x20 || (code >= 0x7f && code <= 0x9f) || (code >= 0x2028 && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069) || code == 0xfffe || code == 0xffff;
}

static void add_escape(struct buffer *out, char byte)
{
    buffer_printf(out, "\\x%02x", (unsigned char)byte);
}

void text_sanitize(struct buffer *out, const char *text)
{
    while (*text) {
        uint32_t code;
        size_t length = text_decode(text, &code);

        if (length && !text_is_control(code)) {
            buffer_add(out, text, length);
            text += length;
        } else {
            add_escape(out, *text++);
        }
    }
}

/* The cells that the first character takes, or -1 if its first byte has to be escaped. */
static int measure(const char *text, size_t *length)
{
    uint32_t code;

    *length = text_decode(text, &code);
    if (!*length || text_is_control(code))
        return -1;
    if (code < 0x80)
        return 1;
    return text_is_utf8() ? wcwidth((wchar_t)code) : -1;
}

int text_display(struct buffer *out, const char *text, int limit)
{
    int used = 0;

    while (*text) {
        size_t length;
        int cells = measure(text, &length);
        /* A combining mark at the start would attach itself to whatever was printed before. */
        bool escaped = cells < 0 || (cells == 0 && used == 0);

        if (escaped)
            cells = ESCAPE_WIDTH;
        if (cells > limit - used)
            break;
        if (out && escaped)
            add_escape(out, *text);
        else if (out)
            buffer_add(out, text, length);
        text += escaped ? 1 : length;
        used += cells;
    }
    return used;
}

int text_width(const char *text)
{
    return text_display(NULL, text, INT_MAX);
}

size_t text_line_length(const char *text, int room)
{
    struct buffer part = { 0 };

    text_display(&part, text, room);

    size_t length = MIN(part.length, strlen(text));
    const char *space = text[length] ? memrchr(text, ' ', length + 1) : NULL;
    buffer_free(&part);
    return space && space > text ? (size_t)(space - text) : length;
}

bool text_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends_with(const char *text, const char *suffix)
{
    size_t length = strlen(text), wanted = strlen(suffix);

    return length >= wanted && strcmp(text + length - wanted, suffix) == 0;
}

bool path_within(const char *path, const char *top)
{
    size_t length = strcmp(top, "/") == 0 ? 0 : strlen(top);

    return strncmp(path, top, length) == 0 && (path[length] == '/' || path[length] == '\0');
}

const char *path_leaf(const char *path)
{
    const char *slash = strrchr(path, '/');

    return slash && slash[1] ? slash + 1 : path;
}

bool path_list_within(const char *paths, const char *top)
{
    size_t length = strcmp(top, "/") == 0 ? 0 : strlen(top);

    for (const char *line = paths; *line; line += *line == '\n') {
        if (strncmp(line, top, length) == 0 && strchr("/\n", line[length]))
            return true;
        line = strchrnul(line, '\n');
    }
    return false;
}
