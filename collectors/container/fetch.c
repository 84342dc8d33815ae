#include "collectors/container/fetch.h"

#include <fcntl.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/thread.h"

/* A user may take this long at once, and earns it back at one part in SHARE of the time. */
#define LONGEST_WAIT (2 * SECOND)
enum { SHARE = 20 };

/* It may outlast its host and its fetcher, so it has copies of all that it needs. */
struct job {
    struct host host; /* only the root */
    struct fetch fetch;
    char *path;
    struct buffer content;
    int done; /* a bell */
    atomic_int holders;
};

struct allowance {
    int64_t left, counted;
    struct job *stuck;
};

static void read_file(const struct host *host, const struct fetch *fetch, struct buffer *out)
{
    /* O_PATH does not open a FIFO or a device, which could block or have effects. */
    int place = host_open_path(host, O_PATH, "%s", fetch->path), file = -1;
    struct stat status;
    char link[32];

    if (place < 0)
        return;
    snprintf(link, sizeof link, "/proc/self/fd/%d", place);
    /* O_NONBLOCK does not wait for the holder of a lease. */
    if (fstat(place, &status) == 0 && S_ISREG(status.st_mode) && status.st_size > 0 &&
        (size_t)status.st_size <= fetch->limit &&
        (fetch->owner == ANY_OWNER || status.st_uid == fetch->owner))
        file = open(link, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    close(place);
    if (file < 0)
        return;
    if (file_read_from_start(file, (size_t)status.st_size, false, out) != 0)
        buffer_clear(out);
    close(file);
}

static void read_folder(const struct host *host, const struct fetch *fetch, struct buffer *out)
{
    DIR *entries = host_open_folder(host, "%s", fetch->path);

    if (!entries)
        return;
    for (const struct dirent *entry; out->length < fetch->limit && (entry = readdir(entries));)
        if (entry->d_name[0] != '.')
            buffer_add(out, entry->d_name, strlen(entry->d_name) + 1);
    closedir(entries);
}

static void read_now(const struct host *host, const struct fetch *fetch, struct buffer *out)
{
    (fetch->folder ? read_folder : read_file)(host, fetch, out);
}

static void job_release(struct job *job)
{
    if (atomic_fetch_sub(&job->holders, 1) > 1)
        return;
    if (job->host.root >= 0)
        close(job->host.root);
    if (job->done >= 0)
        close(job->done);
    buffer_free(&job->content);
    free(job->path);
    free(job);
}

static void *job_run(void *context)
{
    struct job *job = context;

    read_now(&job->host, &job->fetch, &job->content);
    bell_ring(job->done);
    job_release(job);
    return NULL;
}

/* NULL if no thread can be started. */
static struct job *job_start(const struct host *host, struct fetch fetch)
{
    struct job *job = NEW(struct job);
    struct error ignored;
    pthread_t thread;

    job->done = bell_create(&ignored);
    job->host.root = fcntl(host->root, F_DUPFD_CLOEXEC, 0);
    job->fetch = fetch;
    job->fetch.path = job->path = copy_text(fetch.path);
    atomic_init(&job->holders, 2);
    if (job->done >= 0 && thread_start(&thread, "hptop-names", job_run, job, &ignored)) {
        pthread_detach(thread);
        return job;
    }
    atomic_store(&job->holders, 1);
    job_release(job);
    return NULL;
}

static bool job_await(const struct job *job, int64_t time)
{
    struct timespec timeout = clock_timespec(time);

    if (ppoll(&(struct pollfd){ job->done, POLLIN, 0 }, 1, &timeout, NULL) <= 0)
        return false;
    bell_silence(job->done);
    return true;
}

static struct allowance *allowance_of(struct fetcher *fetcher, int64_t owner)
{
    struct map_entry *entry = map_put(&fetcher->allowances, KEY(owner, 0));
    struct allowance *allowance = entry->pointer;
    int64_t now = clock_read(CLOCK_MONOTONIC);

    if (!allowance) {
        allowance = entry->pointer = NEW(struct allowance);
        *allowance = (struct allowance){ .left = LONGEST_WAIT, .counted = now };
    }
    allowance->left = MIN(allowance->left + (now - allowance->counted) / SHARE, LONGEST_WAIT);
    allowance->counted = now;
    if (allowance->stuck && job_await(allowance->stuck, 0)) {
        job_release(allowance->stuck);
        allowance->stuck = NULL;
    }
    return allowance;
}

void fetcher_read(struct fetcher *fetcher, const struct host *host, struct fetch fetch,
                  struct buffer *out)
{
    buffer_clear(out);
    if (fetch.owner == ANY_OWNER) {
        read_now(host, &fetch, out);
        return;
    }

    struct allowance *allowance = allowance_of(fetcher, fetch.owner);
    struct job *job = allowance->stuck || allowance->left <= 0 ? NULL : job_start(host, fetch);

    if (!job)
        return;
    if (job_await(job, allowance->left)) {
        buffer_add(out, job->content.data, job->content.length);
        job_release(job);
    } else {
        allowance->stuck = job;
    }
    allowance->left -= clock_read(CLOCK_MONOTONIC) - allowance->counted;
}

void fetcher_charge(struct fetcher *fetcher, int64_t owner, int64_t time)
{
    if (owner != ANY_OWNER)
        allowance_of(fetcher, owner)->left -= time;
}

void fetcher_free(struct fetcher *fetcher)
{
    MAP_EACH(entry, &fetcher->allowances) {
        struct allowance *allowance = entry->pointer;

        if (allowance->stuck)
            job_release(allowance->stuck);
        free(allowance);
    }
    map_free(&fetcher->allowances);
}
