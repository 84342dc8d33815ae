#include "base/scan.h"

#include <string.h>

static bool is_digit(char byte)
{
    return byte >= '0' && byte <= '9';
}

static bool is_blank(char byte)
{
    return byte == ' ' || byte == '\t';
}

bool scan_number(const char **text, int64_t *number)
{
    const char *at = *text;
    uint64_t value = 0;

    while (is_blank(*at))
        at++;

    bool negative = *at == '-';
    at += negative;
    if (!is_digit(*at))
        return false;
    for (; is_digit(*at); at++)
        value = value * 10 + (uint64_t)(*at - '0');
    *number = (int64_t)(negative ? -value : value);
    *text = at;
    return true;
}

size_t scan_numbers(const char *text, int64_t *numbers, size_t most)
{
    size_t count = 0;

    while (count < most && scan_number(&text, &numbers[count]))
        count++;
    return count;
}

const char *scan_find(const char *text, const char *key)
{
    size_t length = strlen(key);

    for (const char *at = strstr(text, key); at; at = strstr(at + 1, key)) {
        const char *after = at + length;

        if ((at == text || at[-1] == '\n') && (*after == ':' || is_blank(*after)))
            return after + 1 + strspn(after + 1, " \t");
    }
    return NULL;
}

bool scan_keyed(const char *text, const char *key, int64_t *number)
{
    const char *value = scan_find(text, key);

    return value && scan_number(&value, number);
}

char *scan_line(char **text)
{
    char *line = *text, *end = strchrnul(line, '\n');

    if (!*line)
        return NULL;
    *text = *end ? end + 1 : end;
    *end = '\0';
    return line;
}

char *scan_word(char **text)
{
    char *word = *text + strspn(*text, " \t"), *end = word + strcspn(word, " \t");

    if (!*word)
        return NULL;
    *text = *end ? end + 1 : end;
    *end = '\0';
    return word;
}

bool scan_range(const char **text, int64_t *first, int64_t *last)
{
    *text += **text == ',';
    if (!scan_number(text, first) || *first < 0)
        return false;
    *last = *first;
    if (**text != '-')
        return true;
    ++*text;
    return scan_number(text, last);
}

bool scan_list_has(const char *list, int64_t number)
{
    int64_t first, last;

    while (scan_range(&list, &first, &last))
        if (number >= first && number <= last)
            return true;
    return false;
}

static const char *unescape(char *word)
{
    char *out = word;

    for (const char *in = word; *in; in++) {
        if (in[0] == '\\' && strspn(in + 1, "01234567") >= 3) {
            *out++ = (char)((in[1] - '0') << 6 | (in[2] - '0') << 3 | (in[3] - '0'));
            in += 3;
        } else {
            *out++ = *in;
        }
    }
    *out = '\0';
    return word;
}

static bool parse_mount(char *line, struct mount *mount)
{
    enum { DEVICE = 2, ROOT, POINT, LEADING_WORDS };
    char *words[LEADING_WORDS], *rest = strstr(line, " - ");
    int64_t major, minor;

    if (!rest)
        return false;
    rest += strlen(" - ");
    for (size_t i = 0; i < LEADING_WORDS; i++)
        if (!(words[i] = scan_word(&line)) || line > rest)
            return false;

    const char *device = words[DEVICE];
    if (!scan_number(&device, &major) || *device++ != ':' || !scan_number(&device, &minor))
        return false;

    /* The source may be empty, so single spaces separate these. */
    char *type = strsep(&rest, " "), *source = strsep(&rest, " ");
    if (!rest)
        return false;
    *mount = (struct mount){ .major = (unsigned)major,
                             .minor = (unsigned)minor,
                             .root = unescape(words[ROOT]),
                             .point = unescape(words[POINT]),
                             .type = type,
                             .source = unescape(source),
                             .options = rest };
    return true;
}

bool scan_mount(char **text, struct mount *mount)
{
    for (char *line; (line = scan_line(text));)
        if (parse_mount(line, mount))
            return true;
    return false;
}
