#include "store/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/scan.h"
#include "base/text.h"
#include "model/format.h"
#include "store/files.h"
#include "store/outline.h"

#define PREFIX "hptop-"
#define LONGEST_FILE HOUR

/* A limit is spread over about this many files, so that removing one loses little. */
enum { FILES_PER_LIMIT = 10, NUMBER_DIGITS = 10 };

struct member {
    char *name;
    int64_t size, first_wall, last_wall;
};

struct folder {
    char *path;
    int descriptor;
    struct retention retention;
    ARRAY(struct member) members; /* oldest first */
    int64_t size, last_number;
    bool last_in_use;
};

struct chunk_limits retention_chunks(struct retention retention)
{
    return (struct chunk_limits){ .bytes = retention.size / FILES_PER_LIMIT,
                                  .time = retention.time / FILES_PER_LIMIT };
}

static bool parse_name(const char *name, int64_t *number)
{
    if (!text_starts_with(name, PREFIX))
        return false;
    name += strlen(PREFIX);
    return strspn(name, "0123456789") == NUMBER_DIGITS && scan_number(&name, number) &&
           *name == '-';
}

/* Another user's file could take up the limits, and so have every real one removed. */
static bool add_member(struct folder *folder, const char *name, struct error *error)
{
    struct stat status;

    if (fstatat(folder->descriptor, name, &status, AT_SYMLINK_NOFOLLOW) != 0)
        return fail_system(error, errno, "%s", name);
    if (status.st_uid != geteuid())
        return fail(error, "%s belongs to another user; choose another folder", name);

    int descriptor =
        openat(folder->descriptor, name, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (descriptor < 0)
        return fail_system(error, errno, "%s", name);

    struct tape *tape = files_open(descriptor, error);
    if (!tape)
        return false;

    struct member member = { copy_text(name), status.st_size, 0,
                             CLAMP(status.st_mtime, 0, LATEST_TIME / SECOND) * SECOND };
    outline_times(tape, &member.first_wall, &member.last_wall);
    files_close(tape);
    folder->size += member.size;
    ARRAY_PUSH(&folder->members, member);
    return true;
}

static bool find_members(struct folder *folder, struct error *error)
{
    struct words names = { 0 };
    bool good = files_list(folder->descriptor, &names, error);
    int64_t number;

    for (size_t i = 0; good && i < names.count; i++) {
        if (parse_name(names.items[i], &number)) {
            folder->last_number = number;
            good = add_member(folder, names.items[i], error);
        }
    }
    words_free(&names);
    return good || fail_within(error, "cannot write %s", folder->path);
}

static bool make_folder(const char *path, struct error *error)
{
    const char *leaf;
    int parent = file_open_parent(path, &leaf, error);

    if (parent < 0)
        return false;

    bool good = !*leaf || mkdirat(parent, leaf, 0700) == 0 || errno == EEXIST ||
                fail_system(error, errno, "cannot make the folder %s", path);
    close(parent);
    return good;
}

/* A folder cannot hold a write lock: flock(2) keeps writers out, and the read lock tells readers.
 */
static bool lock_folder(struct folder *folder, struct error *error)
{
    char *within = format_text("%s/", folder->path);
    const char *leaf;

    folder->descriptor = file_open_parent(within, &leaf, error);
    free(within);
    if (folder->descriptor < 0)
        return false;
    if (flock(folder->descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return fail(error, "another hptop is recording to %s; stop it, or choose another folder",
                    folder->path);
    fcntl(folder->descriptor, F_OFD_SETLK, &(struct flock){ .l_type = F_RDLCK });
    return faccessat(folder->descriptor, ".", W_OK, AT_EACCESS) == 0 ||
           fail_system(error, errno, "cannot write %s", folder->path);
}

struct folder *folder_open(const char *path, struct retention retention, struct error *error)
{
    struct folder *folder = NEW(struct folder);
    size_t length = strlen(path);

    while (length > 1 && path[length - 1] == '/')
        length--;
    *folder = (struct folder){ .path = copy_bytes(path, length),
                               .descriptor = -1,
                               .retention = retention };
    if (make_folder(folder->path, error) && lock_folder(folder, error) &&
        find_members(folder, error))
        return folder;
    folder_close(folder);
    return NULL;
}

void folder_close(struct folder *folder)
{
    if (!folder)
        return;
    ARRAY_EACH(member, &folder->members)
        free(member->name);
    ARRAY_FREE(&folder->members);
    if (folder->descriptor >= 0)
        close(folder->descriptor);
    free(folder->path);
    free(folder);
}

bool folder_wants_file(const struct folder *folder, int64_t wall)
{
    struct chunk_limits limits = retention_chunks(folder->retention);

    if (!folder->last_in_use)
        return true;

    const struct member *last = &folder->members.items[folder->members.count - 1];
    /* A chunk of full length may span a little less by the wall clock, and must still end a file.
     */
    return llabs(wall - last->first_wall) >=
               (limits.time ? MIN(limits.time * 3 / 4, LONGEST_FILE) : LONGEST_FILE) ||
           (limits.bytes && last->size >= (int64_t)limits.bytes);
}

int folder_start_file(struct folder *folder, int64_t wall, struct error *error)
{
    time_t seconds = wall / SECOND;
    char time[sizeof "20260301T140530Z"] = "";
    struct tm parts;

    strftime(time, sizeof time, "%Y%m%dT%H%M%SZ", gmtime_r(&seconds, &parts));

    char *name = format_text(PREFIX "%0*" PRId64 "-%s" RECORDING_SUFFIX, NUMBER_DIGITS,
                             ++folder->last_number, time);
    int descriptor =
        openat(folder->descriptor, name, O_WRONLY | O_APPEND | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (descriptor < 0) {
        fail_system(error, errno, "cannot write %s/%s", folder->path, name);
        free(name);
        return -1;
    }
    fsync(folder->descriptor);
    ARRAY_PUSH(&folder->members, (struct member){ name, 0, wall, wall });
    folder->last_in_use = true;
    return descriptor;
}

void folder_end_file(struct folder *folder)
{
    folder->last_in_use = false;
}

static bool remove_oldest(struct folder *folder, struct error *error)
{
    struct member *members = folder->members.items;

    if (unlinkat(folder->descriptor, members[0].name, 0) != 0 && errno != ENOENT)
        return fail_system(error, errno, "cannot remove %s/%s", folder->path, members[0].name);
    folder->size -= members[0].size;
    free(members[0].name);
    memmove(members, members + 1, --folder->members.count * sizeof *members);
    return true;
}

bool folder_make_room(struct folder *folder, int64_t wall, size_t size, struct error *error)
{
    struct retention limit = folder->retention;
    int64_t needed = (int64_t)size;

    if (folder->last_in_use)
        needed += folder->members.items[folder->members.count - 1].size;
    if (limit.size && needed > limit.size)
        return fail(error, "one chunk of samples takes over %s; raise --max-size to at least %s",
                    brief((double)limit.size, BYTES).text, brief(4.0 * (double)needed, BYTES).text);
    while (folder->members.count > folder->last_in_use &&
           ((limit.size && folder->size + (int64_t)size > limit.size) ||
            (limit.time && wall - folder->members.items[0].last_wall > limit.time)))
        if (!remove_oldest(folder, error))
            return false;
    if (folder->last_in_use && size) {
        struct member *last = &folder->members.items[folder->members.count - 1];

        last->size += (int64_t)size;
        last->last_wall = wall;
        folder->size += (int64_t)size;
    }
    return true;
}
