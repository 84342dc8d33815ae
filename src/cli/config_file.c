#include "cli/config_file.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <ini.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define NO_BREAK_SPACE "\xc2\xa0"
#define BLANKS " \t\f\v"

struct reader {
    struct config *config;
    const char *next, *line; /* `line` is the one that inih has, without its indentation */
    int number;
};

/* inih would pass over whatever follows a section's name. */
static bool is_crowded_section(const char *line)
{
    const char *end = line + strcspn(line, "]\n");

    return *line == '[' && *end == ']' && !strchr(";#\n", end[1 + strspn(end + 1, BLANKS)]);
}

/*
 * Only the key of a long line goes to inih, whose own buffer is short. It never sees indentation,
 * which it would take for more of the value above, and it gets "[" for a line that it should
 * refuse.
 */
static char *next_line(char *room, int size, void *context)
{
    struct reader *reader = context;

    if (!*reader->next)
        return NULL;
    reader->line = reader->next + strspn(reader->next, BLANKS);
    reader->next = strchrnul(reader->line, '\n');

    size_t length =
        is_crowded_section(reader->line) ? 1 : MIN(reader->next - reader->line, size / 2);
    reader->next += *reader->next == '\n';
    reader->number++;
    memcpy(room, reader->line, length);
    room[length] = '\0';
    return room;
}

static char *canonical(const char *name, bool key)
{
    struct buffer out = { 0 };
    const char *separators = key ? " \t-_" : " \t";

    while (*(name += strspn(name, separators))) {
        if (out.length)
            buffer_add_byte(&out, key ? '_' : ' ');
        for (; *name && !strchr(separators, *name); name++)
            buffer_add_byte(&out, tolower((unsigned char)*name));
    }
    return buffer_take(&out);
}

/* Up to a comment that stands outside quotes, and without quotes around the whole. */
static char *value_of(const char *line)
{
    const char *start = line + strcspn(line, "=:") + 1, *end = start;
    char quote = '\0';

    for (; *end && *end != '\n'; end++) {
        if (!quote && strchr(";#", *end) && isblank((unsigned char)end[-1]))
            break;
        if (*end == quote)
            quote = '\0';
        else if (!quote && strchr("\"'", *end))
            quote = *end;
    }
    start += strspn(start, " \t");
    while (end > start && isblank((unsigned char)end[-1]))
        end--;
    if (end - start >= 2 && strchr("\"'", *start) &&
        memchr(start + 1, *start, end - start - 1) == end - 1)
        return copy_bytes(start + 1, end - start - 2);
    return copy_bytes(start, MAX(end - start, 0));
}

static int take_entry(void *context, const char *section, const char *key, const char *value)
{
    struct reader *reader = context;

    if (value)
        ARRAY_PUSH(&reader->config->entries,
                   (struct config_entry){ canonical(section, false), canonical(key, true),
                                          value_of(reader->line), reader->number });
    return value != NULL;
}

static void free_entries(struct config *config)
{
    ARRAY_EACH(entry, &config->entries) {
        free(entry->section);
        free(entry->key);
        free(entry->value);
    }
    ARRAY_FREE(&config->entries);
}

/* Returns the number of the first bad line, or 0. */
static int find_entries(struct config *config)
{
    struct reader reader = { .config = config, .next = buffer_text(&config->text) };

    free_entries(config);
    return ini_parse_stream(next_line, &reader, take_entry, &reader);
}

bool config_blame(const struct config *config, int line, struct error *error)
{
    error->usage = true;
    return fail_within(error, "%s, line %d", config->path ? config->path : "config", line);
}

/* What editors and word processors do to a text makes no difference. */
bool config_parse(struct config *config, const char *bytes, size_t size, struct error *error)
{
    if (size > LARGEST_CONFIG)
        return fail_usage(error, "%s is larger than the limit of 256K", config->path);
    if (size && memchr(bytes, '\0', size))
        return fail_usage(error, "%s is not plain text; save it as UTF-8", config->path);

    char *copy = copy_bytes(size ? bytes : "", size);
    for (const char *at = copy; *at; at++) {
        if (text_starts_with(at, BYTE_ORDER_MARK))
            at += strlen(BYTE_ORDER_MARK) - 1;
        else if (text_starts_with(at, NO_BREAK_SPACE) && ++at)
            buffer_add_byte(&config->text, ' ');
        else if (*at != '\r' || at[1] != '\n')
            buffer_add_byte(&config->text, *at == '\r' ? '\n' : *at);
    }
    free(copy);

    int bad = find_entries(config);
    if (bad)
        fail(error, "expected 'key = value' or '[section]'");
    return !bad || config_blame(config, bad, error);
}

static char *default_path(void)
{
    const char *folder = getenv("XDG_CONFIG_HOME"), *home = getenv("HOME");

    if (folder && *folder)
        return format_text("%s/hptop/config", folder);
    return home && *home ? format_text("%s/.config/hptop/config", home) : NULL;
}

bool config_load(struct config *config, const char *path, struct error *error)
{
    struct buffer bytes = { 0 };

    *config = (struct config){ .path = path ? copy_text(path) : default_path() };
    if (!config->path || (!path && access(config->path, F_OK) != 0))
        return true;

    int descriptor = file_open(config->path, error);
    if (descriptor < 0)
        return !path && fail_remedy(error, "XDG_CONFIG_HOME chooses other settings");

    int result = file_read_from_start(descriptor, LARGEST_CONFIG + 1, false, &bytes);
    bool good = result == 0 ? config_parse(config, bytes.data, bytes.length, error)
                            : fail_system(error, -result, "cannot read %s", config->path);
    close(descriptor);
    buffer_free(&bytes);
    return good;
}

void config_free(struct config *config)
{
    free_entries(config);
    buffer_free(&config->text);
    replace_text(&config->path, NULL);
}

/* Replaces `count` lines from line `first`, counted from 1. */
static void splice_lines(struct config *config, int first, int count, const char *lines)
{
    const char *text = buffer_text(&config->text), *start = text, *end = text;
    struct buffer changed = { 0 };

    for (int line = 1; line < first + count; line++) {
        end = strchrnul(end, '\n');
        end += *end == '\n';
        start = line < first ? end : start;
    }
    buffer_add(&changed, text, start - text);
    buffer_printf(&changed, "%s%s%s", start > text && start[-1] != '\n' ? "\n" : "", lines, end);
    buffer_free(&config->text);
    config->text = changed;
    find_entries(config);
}

/* A line from which the value is read back as it is, in quotes if need be; NULL if there is none.
 */
static char *line_for(const char *key, const char *value)
{
    static const char *const quotes[] = { "", "\"", "'" };

    if (strchr(value, '\r') || strstr(value, NO_BREAK_SPACE) || strstr(value, BYTE_ORDER_MARK))
        return NULL;
    for (size_t i = 0; i < COUNT_OF(quotes); i++) {
        char *line = format_text("%s = %s%s%s\n", key, quotes[i], value, quotes[i]);
        char *read_back = value_of(line);
        bool same = strcmp(read_back, value) == 0;

        free(read_back);
        if (same)
            return line;
        free(line);
    }
    return NULL;
}

bool config_set(struct config *config, const char *section, const char *key, const char *value,
                struct error *error)
{
    char *line = value ? line_for(key, value) : copy_text("");
    int last_of_section = 0;

    if (!line)
        return fail(error, "the %s of [%s] cannot be written as a line of the file", key, section);
    for (size_t i = config->entries.count; i--;) {
        const struct config_entry *entry = &config->entries.items[i];

        if (strcmp(entry->section, section) != 0)
            continue;
        last_of_section = MAX(last_of_section, entry->line);
        if (strcmp(entry->key, key) != 0)
            continue;
        if (!*line || !value || strcmp(entry->value, value) != 0)
            splice_lines(config, entry->line, 1, line);
        *line = '\0';
    }
    if (*line && last_of_section) {
        splice_lines(config, last_of_section + 1, 0, line);
    } else if (*line) {
        buffer_printf(&config->text, "%s[%s]\n%s", config->text.length ? "\n" : "", section, line);
        find_entries(config);
    }
    free(line);
    return true;
}

/* Under sudo -E the path leads into the caller's home, where a file of root's would lock them out.
 */
static bool check_owner(const char *path, struct error *error)
{
    char *nearest = copy_text(path);
    struct stat status = { .st_uid = geteuid() };

    for (char *slash; lstat(nearest, &status) != 0 && (slash = strrchr(nearest, '/'));)
        *slash = '\0';

    bool good = status.st_uid == 0 || status.st_uid == geteuid() ||
                fail(error, "%s belongs to another user; set XDG_CONFIG_HOME to a folder of yours",
                     nearest);
    free(nearest);
    return good;
}

/* A link, as dotfile managers make, is written through and not replaced. */
bool config_save(const struct config *config, struct error *error)
{
    struct stat status;

    if (!config->path)
        return fail(error, "there is nowhere to save; set HOME or XDG_CONFIG_HOME");
    if (config->text.length > LARGEST_CONFIG)
        return fail(error, "%s would be larger than the limit of 256K", config->path);
    if (!check_owner(config->path, error))
        return false;
    if (lstat(config->path, &status) != 0 || !S_ISLNK(status.st_mode))
        return file_make_parents(config->path, error) &&
               file_replace(config->path, config->text.data, config->text.length, error);

    int descriptor = file_create(config->path, O_WRONLY | O_TRUNC, error);
    if (descriptor < 0)
        return false;

    int result = file_write_all(descriptor, config->text.data, config->text.length);
    close(descriptor);
    return result == 0 || fail_system(error, -result, "cannot write %s", config->path);
}
