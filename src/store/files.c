#include "store/files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"

#define BELL_PERIOD (250 * MILLISECOND)
#define FRESH_FOR (100 * MILLISECOND)

struct part {
    char *name; /* NULL for a file by itself */
    int64_t position, size;
};

struct files {
    struct tape tape;
    int descriptor;
    bool is_folder;
    ARRAY(struct part) parts;
    struct extent extent;
    int64_t refreshed;
    int open_part; /* the descriptor of the part at `open_position`, or -1 */
    int64_t open_position;
};

static bool is_regular(int folder, const struct dirent *entry)
{
    struct stat status;

    return entry->d_type == DT_REG ||
           (fstatat(folder, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
            S_ISREG(status.st_mode));
}

bool files_list(int folder, struct words *names, struct error *error)
{
    int descriptor = openat(folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *stream = descriptor < 0 ? NULL : fdopendir(descriptor);

    if (!stream)
        return fail_system(error, errno, "cannot list the folder");
    for (const struct dirent *entry; (entry = readdir(stream));)
        if (text_ends_with(entry->d_name, RECORDING_SUFFIX) && is_regular(folder, entry))
            words_add(names, entry->d_name);
    closedir(stream);
    words_sort(names);
    return true;
}

static void measure_last(struct files *files)
{
    struct stat status;

    if (!files->parts.count)
        return;

    struct part *last = &files->parts.items[files->parts.count - 1];
    if (fstatat(files->descriptor, last->name ? last->name : "", &status,
                AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW) == 0)
        last->size = status.st_size;
    files->extent.end = last->position + last->size;
}

/* Positions never change, so only files that sort after the known ones can join. */
static void follow_folder(struct files *files, const struct words *names)
{
    struct part *parts = files->parts.items;
    size_t gone = 0;

    while (gone < files->parts.count &&
           (!names->count || strcmp(parts[gone].name, names->items[0]) < 0))
        free(parts[gone++].name);
    if (gone) {
        files->parts.count -= gone;
        memmove(parts, parts + gone, files->parts.count * sizeof *parts);
    }
    measure_last(files);
    ARRAY_EACH(name, names) {
        if (files->parts.count &&
            strcmp(*name, files->parts.items[files->parts.count - 1].name) <= 0)
            continue;
        ARRAY_PUSH(&files->parts, (struct part){ copy_text(*name), files->extent.end, 0 });
        measure_last(files);
    }
    files->extent.begin = files->parts.count ? files->parts.items[0].position : files->extent.end;
}

/* Asks about the writer's lock without taking it, which would turn a new writer away. */
static bool has_writer(int descriptor)
{
    struct flock lock = { .l_type = F_WRLCK };

    return fcntl(descriptor, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

static bool refresh(struct files *files, struct error *error)
{
    struct words names = { 0 };

    files->refreshed = clock_read(CLOCK_MONOTONIC);
    files->extent.growing = has_writer(files->descriptor);
    if (!files->is_folder)
        measure_last(files);
    else if (files_list(files->descriptor, &names, error))
        follow_folder(files, &names);
    else
        return false;
    words_free(&names);
    return true;
}

static struct extent get_extent(struct tape *tape)
{
    struct files *files = (struct files *)tape;
    struct error ignored;

    if (clock_read(CLOCK_MONOTONIC) - files->refreshed >= FRESH_FOR)
        refresh(files, &ignored);
    return files->extent;
}

static int compare_position(const void *position, const void *item)
{
    const struct part *part = item;
    int64_t offset = *(const int64_t *)position - part->position;

    return offset < 0 ? -1 : offset >= part->size;
}

static int descriptor_of(struct files *files, const struct part *part)
{
    if (!part->name)
        return files->descriptor;
    if (files->open_part >= 0 && files->open_position == part->position)
        return files->open_part;
    if (files->open_part >= 0)
        close(files->open_part);
    files->open_position = part->position;
    files->open_part = openat(files->descriptor, part->name,
                              O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY | O_NOFOLLOW);
    return files->open_part;
}

static bool read_bytes(struct tape *tape, int64_t position, void *bytes, size_t size)
{
    struct files *files = (struct files *)tape;
    struct error ignored;

    for (char *next = bytes; size;) {
        const struct part *part = files->parts.count
                                      ? bsearch(&position, files->parts.items, files->parts.count,
                                                sizeof *part, compare_position)
                                      : NULL;
        if (!part)
            return false;

        size_t wanted = MIN(size, (size_t)(part->position + part->size - position));
        int descriptor = descriptor_of(files, part);
        ssize_t got =
            descriptor < 0 ? 0 : pread(descriptor, next, wanted, position - part->position);

        /* Rotation may have just removed it, which is no damage. */
        if (descriptor < 0 && part == files->parts.items && refresh(files, &ignored) &&
            position < files->extent.begin)
            return false;
        if (got <= 0)
            memset(next, 0, got = (ssize_t)wanted);
        next += got;
        position += got;
        size -= got;
    }
    return true;
}

static bool check_parts(struct files *files, struct error *error)
{
    ARRAY_EACH(part, &files->parts)
        if (part->name && faccessat(files->descriptor, part->name, R_OK, AT_EACCESS) != 0 &&
            errno != ENOENT)
            return fail_system(error, errno, "%s", part->name);
    return true;
}

struct tape *files_open(int descriptor, struct error *error)
{
    const struct itimerspec period = { clock_timespec(BELL_PERIOD), clock_timespec(BELL_PERIOD) };
    struct files *files = NEW(struct files);
    struct stat status;

    files->descriptor = descriptor;
    files->is_folder = fstat(descriptor, &status) == 0 && S_ISDIR(status.st_mode);
    files->open_part = -1;
    if (!files->is_folder)
        ARRAY_PUSH(&files->parts, (struct part){ 0 });
    files->tape =
        (struct tape){ .extent = get_extent,
                       .read = read_bytes,
                       .bell = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK) };
    if (files->tape.bell < 0 || timerfd_settime(files->tape.bell, 0, &period, NULL) != 0)
        fail_system(error, errno, "cannot create a timer");
    else if (refresh(files, error) && check_parts(files, error))
        return &files->tape;
    files_close(&files->tape);
    return NULL;
}

void files_close(struct tape *tape)
{
    struct files *files = (struct files *)tape;

    if (!files)
        return;
    ARRAY_EACH(part, &files->parts)
        free(part->name);
    ARRAY_FREE(&files->parts);
    if (files->open_part >= 0)
        close(files->open_part);
    if (files->tape.bell >= 0)
        close(files->tape.bell);
    close(files->descriptor);
    free(files);
}
