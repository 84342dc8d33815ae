#include "store/sink.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "store/files.h"
#include "store/record.h"
#include "store/recording.h"

enum { HURRIED_WAIT_MILLISECONDS = 3000 };

/* Filesystems without locks refuse this for other reasons, and are still good to write to. */
static bool take_lock(int descriptor)
{
    return fcntl(descriptor, F_OFD_SETLK, &(struct flock){ .l_type = F_WRLCK }) == 0 ||
           (errno != EAGAIN && errno != EACCES);
}

/* An archive may have a recording inside it, and yet neither starts nor ends as one. */
static bool check_ends(struct tape *tape, const char *path, struct error *error)
{
    int64_t end = tape->extent(tape).end;
    char start[RECORD_HEADER_SIZE];
    size_t size = MIN(end, RECORD_HEADER_SIZE);
    struct record last;
    bool found = record_find_back(tape, TAPE_END, &last);

    if (found && record_too_new(&last))
        return fail(error, "%s was written by a newer hptop", path);
    return (tape->read(tape, 0, start, size) && record_resembles(start, size)) ||
           (found && record_end(&last) == end) || fail(error, "%s is not an hptop recording", path);
}

static bool check_appendable(int descriptor, const char *path, struct error *error)
{
    struct tape *tape = files_open(fcntl(descriptor, F_DUPFD_CLOEXEC, 0), error);
    bool good = tape && ((recording_check(tape, path, error) && check_ends(tape, path, error)) ||
                         fail_remedy(error, "it is left as it is, so choose another name"));

    files_close(tape);
    return good;
}

/* A new file outlasts a power loss only if its name does. */
static void sync_parent(const char *path)
{
    struct error ignored;
    const char *leaf;
    int parent = file_open_parent(path, &leaf, &ignored);

    if (parent >= 0) {
        fsync(parent);
        close(parent);
    }
}

static int open_path(const char *path, bool fresh, struct error *error)
{
    struct stat status;
    /* Opened for reading too, a pipe would never tell that its reader has gone. */
    bool special = stat(path, &status) == 0 && !S_ISREG(status.st_mode);

    return file_create(path, (special ? O_WRONLY : O_RDWR) | O_APPEND | (fresh ? O_EXCL : 0),
                       error);
}

bool sink_open(struct sink *sink, const char *path, bool fresh, struct error *error)
{
    bool standard = strcmp(path, "-") == 0;
    struct stat status;

    sink->descriptor =
        standard ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0) : open_path(path, fresh, error);
    if (sink->descriptor < 0)
        return standard && fail_system(error, errno, "cannot write to standard output");
    if (fstat(sink->descriptor, &status) != 0)
        return fail_system(error, errno, "cannot write %s", path);
    if (isatty(sink->descriptor))
        return fail_usage(error, "a recording is not for a terminal; name a file, or use a pipe");
    if (S_ISBLK(status.st_mode))
        return fail(error, "%s is a block device; name a file", path);
    sink->is_file = S_ISREG(status.st_mode);
    if (sink->is_file && !take_lock(sink->descriptor))
        return fail(error, "another hptop is recording to %s; stop it, or choose another name",
                    path);
    if (!sink->is_file || standard)
        return true;
    if (!status.st_size)
        sync_parent(path);
    else if (!check_appendable(sink->descriptor, path, error))
        return false;
    /* Filesystems without modes refuse this, and are no worse for it. */
    fchmod(sink->descriptor, 0600);
    return true;
}

void sink_adopt(struct sink *sink, int descriptor)
{
    sink->descriptor = descriptor;
    sink->is_file = true;
    take_lock(descriptor);
}

static int write_to_file(struct sink *sink, const char *bytes, size_t size)
{
    sink->unsynced = true;
    for (size_t done = 0; done < size;) {
        ssize_t written = write(sink->descriptor, bytes + done, size - done);
        int cause = errno;

        if (written < 0 && cause != EINTR) {
            /* Should this fail as well, readers step over the torn record. */
            if (done &&
                ftruncate(sink->descriptor, lseek(sink->descriptor, -(off_t)done, SEEK_CUR)) != 0)
                return cause;
            return cause;
        }
        done += MAX(written, 0);
    }
    return 0;
}

/* A pipe that polls as writable takes PIPE_BUF bytes without blocking, and maybe no more. */
static int write_to_pipe(struct sink *sink, const char *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        struct pollfd waits[] = { { sink->descriptor, POLLOUT, 0 }, { sink->hurry, POLLIN, 0 } };

        if (poll(waits, 2, -1) < 0)
            continue;
        if (!waits[0].revents && poll(waits, 1, HURRIED_WAIT_MILLISECONDS) == 0)
            return ETIMEDOUT;

        ssize_t written = write(sink->descriptor, bytes + done, MIN(size - done, PIPE_BUF));
        if (written < 0 && errno != EINTR && errno != EAGAIN)
            return errno;
        done += MAX(written, 0);
    }
    return 0;
}

int sink_write(struct sink *sink, const char *bytes, size_t size)
{
    return (sink->is_file ? write_to_file : write_to_pipe)(sink, bytes, size);
}

int sink_sync(struct sink *sink)
{
    bool due = sink->unsynced;

    sink->unsynced = false;
    return due && fdatasync(sink->descriptor) != 0 && errno != EINVAL ? errno : 0;
}

int sink_close(struct sink *sink)
{
    int cause = sink_sync(sink);

    if (sink->descriptor >= 0 && close(sink->descriptor) != 0 && !cause)
        cause = errno;
    sink->descriptor = -1;
    return cause;
}
