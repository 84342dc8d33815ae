#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/words.h"

#define FOREIGN_FILE "the file belongs to another user; choose another name"

enum { READ_SIZE = 8192, MOST_LINKS = 16 };

int file_read_from_start(int descriptor, size_t limit, bool one_piece, struct buffer *out)
{
    buffer_clear(out);
    while (out->length < limit) {
        size_t wanted = MIN(limit - out->length, MAX(out->length, READ_SIZE));
        ssize_t got = pread(descriptor, buffer_reserve(out, wanted), wanted, (off_t)out->length);

        if (got < 0 && errno == EINTR)
            continue;
        if (got < 0)
            return -errno;
        buffer_commit(out, got);
        if (got == 0 || (one_piece && (size_t)got < wanted))
            break;
    }
    return 0;
}

int file_read_at(int folder, const char *path, size_t limit, struct buffer *out)
{
    int descriptor = openat(folder, path, O_RDONLY | O_CLOEXEC | O_NOCTTY);

    if (descriptor < 0)
        return -errno;

    int result = file_read_from_start(descriptor, limit, false, out);
    close(descriptor);
    return result;
}

int file_write_all(int descriptor, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t written = write(descriptor, (const char *)bytes + done, size - done);

        if (written < 0 && errno != EINTR)
            return -errno;
        done += MAX(written, 0);
    }
    return 0;
}

static bool trusted(const struct stat *status)
{
    return status->st_uid == 0 || status->st_uid == geteuid();
}

static bool in_procfs(int descriptor)
{
    struct statfs filesystem;

    return fstatfs(descriptor, &filesystem) == 0 && filesystem.f_type == PROC_SUPER_MAGIC;
}

/*
 * Another user could keep an open waiting, with a FIFO or a lease, and read what goes into the
 * FIFO. Fails with ENXIO for such a FIFO.
 */
static int open_in_folder(int folder, const char *name, int flags)
{
    struct stat status;

    flags |= O_NOFOLLOW | O_CLOEXEC | O_NOCTTY;
    if (!(flags & O_CREAT))
        return openat(folder, name, flags);

    bool patient = fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) == 0 && trusted(&status);
    int descriptor = openat(folder, name, flags | (patient ? 0 : O_NONBLOCK), 0600);
    if (descriptor < 0)
        return -1;
    if (fstat(descriptor, &status) == 0 && S_ISFIFO(status.st_mode) && !trusted(&status)) {
        close(descriptor);
        errno = ENXIO;
        return -1;
    }
    fcntl(descriptor, F_SETFL, flags);
    return descriptor;
}

static int open_carefully(int folder, const char *path, int flags, int links, struct error *error);

/* Opens one component. The kernel never follows a link whose owner was not checked first. */
static int open_component(int folder, const char *name, int flags, int links, struct error *error)
{
    int descriptor = open_in_folder(folder, name, flags);
    int cause = errno;
    char target[PATH_MAX] = "";
    struct stat status = { 0 };

    if (descriptor >= 0)
        return descriptor;

    int link = openat(folder, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    bool is_link = link >= 0 && fstat(link, &status) == 0 && S_ISLNK(status.st_mode) &&
                   readlinkat(link, "", target, sizeof target - 1) > 0;
    if (link >= 0)
        close(link);
    if (!is_link && !trusted(&status) && (cause == ENXIO || cause == EWOULDBLOCK)) {
        fail(error, FOREIGN_FILE);
    } else if (!is_link || (flags & O_EXCL) || links == MOST_LINKS) {
        fail(error, "%s", strerror(cause));
        error->number = cause;
    } else if (!trusted(&status)) {
        fail(error, "'%s' is another user's symbolic link; name its target instead", name);
    } else if (!in_procfs(folder)) {
        descriptor = open_carefully(folder, target, flags, links + 1, error);
    } else if ((descriptor = openat(folder, name, flags | O_CLOEXEC | O_NOCTTY, 0600)) < 0) {
        /* Links such as the one behind /dev/stdout cannot be followed by their text. */
        fail(error, "%s", strerror(errno));
    }
    return descriptor;
}

static int open_carefully(int folder, const char *path, int flags, int links, struct error *error)
{
    char *names = copy_text(path), *rest = names;
    int current = open_component(folder, path[0] == '/' ? "/" : ".", O_PATH, links, error);

    while (current >= 0 && rest) {
        const char *name = strsep(&rest, "/");
        int parent = current;

        current = open_component(parent, *name ? name : ".", rest ? O_PATH | O_DIRECTORY : flags,
                                 links, error);
        close(parent);
    }
    free(names);
    return current;
}

static bool prepare_output(int descriptor, int flags, struct error *error)
{
    struct stat status;

    if (fstat(descriptor, &status) != 0)
        return fail_system(error, errno, "stat");
    if (!S_ISREG(status.st_mode))
        return true;
    if (status.st_uid != geteuid())
        return fail(error, FOREIGN_FILE);
    if (status.st_nlink > 1)
        return fail(error, "the file has other hard links; choose another name");
    if ((flags & O_TRUNC) && ftruncate(descriptor, 0) != 0)
        return fail_system(error, errno, "truncate");
    /* Filesystems without modes refuse this, and are no worse for it. */
    if ((flags & O_TRUNC) || status.st_size == 0)
        fchmod(descriptor, 0600);
    return true;
}

int file_create(const char *path, int flags, struct error *error)
{
    int descriptor = open_carefully(AT_FDCWD, path, (flags & ~O_TRUNC) | O_CREAT, 0, error);

    if (descriptor >= 0 && prepare_output(descriptor, flags, error))
        return descriptor;
    if (descriptor >= 0)
        close(descriptor);
    fail_within(error, "cannot write %s", path);
    return -1;
}

int file_open_parent(const char *path, const char **leaf, struct error *error)
{
    const char *slash = strrchr(path, '/');

    *leaf = slash ? slash + 1 : path;

    char *parent = copy_bytes(path, *leaf - path);
    int folder = open_carefully(AT_FDCWD, parent, O_RDONLY | O_DIRECTORY, 0, error);
    free(parent);
    if (folder < 0)
        fail_within(error, "cannot write %s", path);
    return folder;
}

int file_open(const char *path, struct error *error)
{
    int descriptor = open_carefully(AT_FDCWD, path, O_RDONLY | O_NONBLOCK, 0, error);
    struct stat status;

    if (descriptor >= 0 && fstat(descriptor, &status) == 0 &&
        (S_ISREG(status.st_mode) || strcmp(path, "/dev/null") == 0))
        return descriptor;
    if (descriptor >= 0) {
        fail(error, "not a regular file");
        close(descriptor);
    }
    fail_within(error, "cannot read %s", path);
    return -1;
}

int file_open_any(const char *path, struct error *error)
{
    int descriptor = open_carefully(AT_FDCWD, path, O_RDONLY, 0, error);

    if (descriptor < 0)
        fail_within(error, "cannot read %s", path);
    return descriptor;
}

bool file_make_parents(const char *path, struct error *error)
{
    bool good = true;

    for (const char *slash = strchr(path + 1, '/'); good && slash; slash = strchr(slash + 1, '/')) {
        char *above = copy_bytes(path, slash - path);
        const char *name;

        if (access(above, F_OK) != 0) {
            int folder = file_open_parent(above, &name, error);

            good = folder >= 0 && (mkdirat(folder, name, 0700) == 0 ||
                                   fail_system(error, errno, "cannot create %s", above));
            if (folder >= 0)
                close(folder);
        }
        free(above);
    }
    return good;
}

static int replace_in(int folder, const char *name, const void *bytes, size_t size)
{
    char *draft = format_text(".%s.%d", name, (int)getpid());
    int descriptor = openat(folder, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    int result = descriptor < 0 ? -errno : file_write_all(descriptor, bytes, size);

    if (descriptor >= 0 && close(descriptor) != 0 && result == 0)
        result = -errno;
    if (result == 0 && renameat(folder, draft, folder, name) != 0)
        result = -errno;
    if (result < 0 && descriptor >= 0)
        unlinkat(folder, draft, 0);
    free(draft);
    return result;
}

bool file_replace(const char *path, const void *bytes, size_t size, struct error *error)
{
    const char *name;
    int folder = file_open_parent(path, &name, error);

    if (folder < 0)
        return false;

    int result = replace_in(folder, name, bytes, size);
    close(folder);
    return result == 0 || fail_system(error, -result, "cannot write %s", path);
}

static bool is_program(const char *path)
{
    struct stat status;

    return access(path, X_OK) == 0 && stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

char *file_find_program(const char *name)
{
    const char *search = getenv("PATH");
    struct words folders = { 0 };
    char *path = NULL;

    if (strchr(name, '/'))
        return is_program(name) ? copy_text(name) : NULL;
    words_split(&folders, search ? search : "", ':');
    for (size_t i = 0; !path && i < folders.count; i++) {
        path = format_text("%s/%s", folders.items[i], name);
        if (!is_program(path))
            replace_text(&path, NULL);
    }
    words_free(&folders);
    return path;
}
