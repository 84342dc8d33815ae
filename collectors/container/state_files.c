#include "collectors/container/state_files.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/scan.h"
#include "base/text.h"

enum { MOST_NAMES = 4096 };

char *state_text(struct state_files *files, int64_t owner, const char *path)
{
    /* O_PATH does not open a FIFO or a device, which could block or have effects. */
    int place = host_open_path(files->host, O_PATH, "%s", path);
    struct stat status;
    char link[32];

    if (place < 0)
        return NULL;
    snprintf(link, sizeof link, "/proc/self/fd/%d", place);

    bool read = fstat(place, &status) == 0 && S_ISREG(status.st_mode) && status.st_size > 0 &&
                status.st_size <= LARGEST_STATE_FILE &&
                (owner == ANY_OWNER || status.st_uid == owner) &&
                file_read_at(AT_FDCWD, link, (size_t)status.st_size, &files->text) == 0;
    close(place);
    return read ? files->text.data : NULL;
}

static json_t *load(struct state_files *files, int64_t owner, const char *path)
{
    const char *text = state_text(files, owner, path);

    /* Runtimes write 64-bit limits that overflow a signed integer. */
    return text ? json_loads(text, JSON_DECODE_INT_AS_REAL, NULL) : NULL;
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

    if (!map_find(&files->shared, key))
        map_put(&files->shared, key)->pointer = load(files, owner, path);
    free(path);
    return map_get(&files->shared, key);
}

void state_list(const struct state_files *files, struct words *names, const char *folder)
{
    DIR *entries = host_open_folder(files->host, "%s", folder);

    if (!entries)
        return;
    for (const struct dirent *entry; names->count < MOST_NAMES && (entry = readdir(entries));)
        if (entry->d_name[0] != '.')
            words_add(names, entry->d_name);
    closedir(entries);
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
    json_decref(files->latest);
    files->latest = NULL;
    buffer_free(&files->text);
}
