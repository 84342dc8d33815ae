#include "collectors/container/state_files.h"

#include <string.h>

#include "base/clock.h"
#include "base/scan.h"
#include "base/text.h"

/* A user's limit includes that user's shared documents, as parsing multiplies their size. */
#define LARGEST_OF_ROOT (8 * MIB)
#define LARGEST_OF_USER (2 * MIB)
#define LONGEST_LISTING (256 * KIB)

/* The text, which lasts until the next read and may be altered, or NULL. */
static char *state_text(struct state_files *files, int64_t owner, const char *path)
{
    size_t limit = owner == ANY_OWNER
                       ? LARGEST_OF_ROOT
                       : LARGEST_OF_USER - map_put(&files->kept, KEY(owner, 0))->number;

    fetcher_read(&files->fetcher, files->host, (struct fetch){ path, owner, limit, false },
                 &files->text);
    return files->text.length ? files->text.data : NULL;
}

static json_t *load(struct state_files *files, int64_t owner, const char *path)
{
    const char *text = state_text(files, owner, path);
    int64_t start = clock_read(CLOCK_MONOTONIC);
    /* Runtimes write 64-bit limits that overflow a signed integer. */
    json_t *document = text ? json_loads(text, JSON_DECODE_INT_AS_REAL, NULL) : NULL;

    fetcher_charge(&files->fetcher, owner, clock_read(CLOCK_MONOTONIC) - start);
    return document;
}

json_t *state_json(struct state_files *files, int64_t owner, const char *format, ...)
{
    struct buffer path = { 0 };
    va_list arguments;

    va_start(arguments, format);
    buffer_vprintf(&path, format, arguments);
    va_end(arguments);
    json_decref(files->latest);
    files->latest = load(files, owner, buffer_text(&path));
    buffer_free(&path);
    return files->latest;
}

json_t *state_shared_json(struct state_files *files, int64_t owner, const char *folder,
                          const char *name)
{
    char *path = format_text("%s/%s", folder, name);
    struct key key = KEY(key_of_text(path).id, owner);

    if (!map_find(&files->shared, key)) {
        map_put(&files->shared, key)->pointer = load(files, owner, path);
        map_put(&files->kept, KEY(owner, 0))->number += files->text.length;
    }
    free(path);
    return map_get(&files->shared, key);
}

void state_list(struct state_files *files, int64_t owner, struct words *names, const char *folder)
{
    struct buffer *text = &files->text;

    fetcher_read(&files->fetcher, files->host,
                 (struct fetch){ folder, owner, LONGEST_LISTING, true }, text);
    for (size_t at = 0; at < text->length; at += strlen(text->data + at) + 1)
        words_add(names, text->data + at);
}

char *state_setting(struct state_files *files, int64_t owner, const char *path, const char *key)
{
    char *text = state_text(files, owner, path);

    for (const char *line; text && (line = scan_line(&text));) {
        line += strspn(line, " \t");
        if (!text_starts_with(line, key))
            continue;
        line += strlen(key);

        size_t gap = strspn(line, " \t=");
        if (memchr(line, '=', gap) && line[gap] == '"' && line[gap + 1] != '"')
            return copy_bytes(line + gap + 1, strcspn(line + gap + 1, "\""));
    }
    return NULL;
}

void state_files_forget(struct state_files *files)
{
    MAP_EACH(entry, &files->shared)
        json_decref(entry->pointer);
    map_free(&files->shared);
    map_free(&files->kept);
    json_decref(files->latest);
    files->latest = NULL;
    buffer_free(&files->text);
}

void state_files_free(struct state_files *files)
{
    state_files_forget(files);
    fetcher_free(&files->fetcher);
}
