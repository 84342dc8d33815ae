#include "store/recording.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/thread.h"
#include "store/files.h"
#include "store/record.h"
#include "store/ring.h"

/* What has no record this near its start is no recording. */
enum { SEARCHED_BYTES = 4 << 20, READ_SIZE = 64 << 10, PIPE_HISTORY = 32 << 20 };

struct recording {
    char *name;
    struct tape *tape;

    /* Only for a pipe. */
    struct ring *ring;
    int pipe, stop;
    bool ended, followed;
    pthread_t thread;
};

bool recording_check(struct tape *tape, const char *name, struct error *error)
{
    struct extent extent = tape->extent(tape);
    struct buffer start = { 0 };
    struct record record;
    bool found = false;

    for (int64_t size = RECORD_HEADER_SIZE; !found && size <= SEARCHED_BYTES;
         size = size < SEARCHED_BYTES ? SEARCHED_BYTES : size + 1) {
        size_t length = MIN(size, extent.end - extent.begin);

        buffer_clear(&start);
        if (tape->read(tape, extent.begin, buffer_reserve(&start, length), length))
            buffer_commit(&start, length);
        found = record_search(start.data, start.length, &record) < start.length;
    }

    bool resembles = record_resembles(start.data, start.length);
    buffer_free(&start);
    if (found && record_too_new(&record))
        return fail(error, "%s needs a newer hptop; this one reads format version %d", name,
                    FORMAT_VERSION);
    return found || resembles || fail(error, "%s is not an hptop recording", name);
}

bool recording_more(struct recording *recording)
{
    struct pollfd waits[] = { { recording->pipe, POLLIN, 0 }, { recording->stop, POLLIN, 0 } };
    char bytes[READ_SIZE];

    if (!recording->ring || recording->ended)
        return false;
    if (poll(waits, COUNT_OF(waits), -1) < 0)
        return true;

    ssize_t got = waits[1].revents ? 0 : read(recording->pipe, bytes, sizeof bytes);
    if (got > 0) {
        ring_append(recording->ring, bytes, got);
    } else if (got == 0 || (errno != EINTR && errno != EAGAIN)) {
        recording->ended = true;
        ring_finish(recording->ring);
    }
    return true;
}

static void *feed(void *recording)
{
    while (recording_more(recording))
        continue;
    return NULL;
}

bool recording_follow(struct recording *recording, struct error *error)
{
    if (recording->ring)
        recording->followed =
            thread_start(&recording->thread, "hptop-feed", feed, recording, error);
    return !recording->ring || recording->followed;
}

static bool open_pipe(struct recording *recording, size_t history, struct error *error)
{
    struct record record;

    if (isatty(recording->pipe))
        return fail_usage(error, "%s is a terminal; pipe 'hptop record -o -' into it",
                          recording->name);
    if ((recording->stop = bell_create(error)) < 0 ||
        !(recording->ring = ring_create(history ? history : PIPE_HISTORY, error)))
        return false;
    recording->tape = ring_tape(recording->ring);
    for (int64_t end = 0; end < SEARCHED_BYTES && recording_more(recording);) {
        if (record_find(recording->tape, end - RECORD_HEADER_SIZE, &record))
            break;
        end = recording->tape->extent(recording->tape).end;
    }
    return true;
}

static bool open_source(struct recording *recording, const char *path, size_t history,
                        struct error *error)
{
    if (!*path)
        return fail_usage(error, "the recording's name is empty");

    bool standard = strcmp(path, "-") == 0;
    int descriptor =
        standard ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : file_open_any(path, error);
    struct stat status;

    if (descriptor < 0)
        return standard && fail_system(error, errno, "cannot read %s", recording->name);
    if (fstat(descriptor, &status) != 0 || !(S_ISREG(status.st_mode) || S_ISDIR(status.st_mode))) {
        recording->pipe = descriptor;
        return open_pipe(recording, history, error);
    }
    recording->tape = files_open(descriptor, error);
    return recording->tape || fail_within(error, "cannot read %s", recording->name);
}

static bool check_not_empty(struct recording *recording, struct error *error)
{
    struct extent extent = recording->tape->extent(recording->tape);

    return extent.end > extent.begin || extent.growing ||
           fail(error,
                "%s holds no recording; 'hptop record -o PATH' makes one, "
                "but with --on-finding only after a finding",
                recording->name);
}

struct recording *recording_open(const char *path, size_t history, struct error *error)
{
    struct recording *recording = NEW(struct recording);

    recording->name = copy_text(strcmp(path, "-") == 0 ? "standard input" : path);
    recording->pipe = recording->stop = -1;
    if (open_source(recording, path, history, error) && check_not_empty(recording, error) &&
        recording_check(recording->tape, recording->name, error))
        return recording;
    recording_close(recording);
    return NULL;
}

void recording_close(struct recording *recording)
{
    if (!recording)
        return;
    if (recording->followed) {
        bell_ring(recording->stop);
        pthread_join(recording->thread, NULL);
    }
    if (recording->ring)
        ring_free(recording->ring);
    else
        files_close(recording->tape);
    if (recording->pipe >= 0)
        close(recording->pipe);
    if (recording->stop >= 0)
        close(recording->stop);
    free(recording->name);
    free(recording);
}

struct tape *recording_tape(const struct recording *recording)
{
    return recording->tape;
}

const char *recording_name(const struct recording *recording)
{
    return recording->name;
}

bool recording_is_pipe(const struct recording *recording)
{
    return recording->ring;
}
