#include "base/host.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/scan.h"

enum {
    /* For the terminal, recordings, sockets, and files that are opened for one read. */
    RESERVED_DESCRIPTORS = 128,
    /* Each open procfs file pins a page of kernel memory. */
    MOST_KEPT_DESCRIPTORS = 65536,
    LARGEST_FILE = 64 << 20,
};

static struct host *create(int root)
{
    struct host *host = NEW(struct host);

    host->root = root;
    host->ticks_per_second = sysconf(_SC_CLK_TCK);
    host->page_size = sysconf(_SC_PAGESIZE);
    return host;
}

static long raise_descriptor_limit(void)
{
    struct rlimit limit;

    if (getrlimit(RLIMIT_NOFILE, &limit) != 0)
        return 0;

    struct rlimit raised = { limit.rlim_max, limit.rlim_max };
    if (setrlimit(RLIMIT_NOFILE, &raised) == 0)
        limit = raised;
    return (long)MIN(limit.rlim_cur, MOST_KEPT_DESCRIPTORS);
}

/* NSpid has one number for each namespace from that of /proc down to the reader's own. */
static bool shares_pid_namespace(struct host *host)
{
    const char *status = host_read(host, "/proc/self/status");
    const char *pids = status ? scan_find(status, "NSpid") : NULL;
    int64_t levels[2];

    return status && (!pids || scan_numbers(pids, levels, COUNT_OF(levels)) == 1);
}

struct host *host_open(struct error *error)
{
    int root = open("/", O_PATH | O_DIRECTORY | O_CLOEXEC);

    if (root < 0) {
        fail_system(error, errno, "cannot open /");
        return NULL;
    }

    struct host *host = create(root);
    host->spare_descriptors = raise_descriptor_limit() - RESERVED_DESCRIPTORS;
    host->own_pids = shares_pid_namespace(host);
    return host;
}

static int open_snapshot(const char *folder, unsigned step)
{
    char *path = format_text("%s/%u", folder, step);
    int root = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);

    free(path);
    return root;
}

struct host *host_open_snapshots(const char *folder, struct error *error)
{
    int root = open_snapshot(folder, 0);

    if (root < 0) {
        fail_system(error, errno, "cannot open the first snapshot, %s/0", folder);
        return NULL;
    }

    struct host *host = create(root);
    host->snapshots = copy_text(folder);
    return host;
}

bool host_step(struct host *host)
{
    int root = open_snapshot(host->snapshots, host->step + 1);

    if (root < 0)
        return false;
    close(host->root);
    host->root = root;
    host->step++;
    return true;
}

void host_close(struct host *host)
{
    if (!host)
        return;
    close(host->root);
    buffer_free(&host->scratch);
    free(host->snapshots);
    free(host);
}

/* The number after `key` in a snapshot's file, as seconds; 0 if it is not there. */
static int64_t snapshot_time(const struct host *host, const char *path, const char *key)
{
    struct buffer text = { 0 };
    double seconds = 0;

    if (file_read_at(host->root, path, LARGEST_FILE, &text) == 0) {
        const char *number = key ? scan_find(text.data, key) : text.data;

        seconds = number ? strtod(number, NULL) : 0;
    }
    buffer_free(&text);
    return seconds > 0 && seconds < 4e9 ? (int64_t)(seconds * 1e3 + 0.5) * MILLISECOND : 0;
}

int64_t host_now(const struct host *host)
{
    return host->snapshots ? snapshot_time(host, "proc/uptime", NULL) : clock_read(CLOCK_BOOTTIME);
}

int64_t host_wall(const struct host *host)
{
    return host->snapshots ? snapshot_time(host, "proc/stat", "btime") + host_now(host)
                           : clock_read(CLOCK_REALTIME);
}

/* Returns the path relative to the root, within `path`, or NULL if it is too long. */
PRINTF(2, 0) static const char *relative(char path[PATH_MAX], const char *format, va_list arguments)
{
    if (vsnprintf(path, PATH_MAX, format, arguments) >= PATH_MAX) {
        errno = ENAMETOOLONG;
        return NULL;
    }

    const char *below = path + strspn(path, "/");
    return *below ? below : ".";
}

PRINTF(3, 0)
static int open_formatted(const struct host *host, int flags, const char *format, va_list arguments)
{
    char room[PATH_MAX];
    const char *path = relative(room, format, arguments);
    int descriptor = path ? openat(host->root, path, flags | O_CLOEXEC | O_NOCTTY) : -1;

    return descriptor < 0 ? -errno : descriptor;
}

int host_open_path(const struct host *host, int flags, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    int descriptor = open_formatted(host, flags, format, arguments);
    va_end(arguments);
    return descriptor;
}

DIR *host_open_folder(const struct host *host, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    int descriptor = open_formatted(host, O_RDONLY | O_DIRECTORY, format, arguments);
    va_end(arguments);

    DIR *folder = descriptor < 0 ? NULL : fdopendir(descriptor);
    if (!folder && descriptor >= 0)
        close(descriptor);
    return folder;
}

bool host_has(const struct host *host, const char *format, ...)
{
    char room[PATH_MAX];
    va_list arguments;

    va_start(arguments, format);
    const char *path = relative(room, format, arguments);
    va_end(arguments);
    return path && faccessat(host->root, path, F_OK, 0) == 0;
}

/* Reads an open file from its start. Then keeps it in `file` if there is one, or else closes it. */
static char *read_open(struct host *host, int descriptor, struct kept_file *file, bool one_piece)
{
    if (descriptor < 0)
        return NULL;

    int result = file_read_from_start(descriptor, LARGEST_FILE, one_piece, &host->scratch);
    if (file && file->descriptor_plus_one) {
        if (result < 0)
            host_forget(host, file);
    } else if (file && result == 0 && host_spend(host, 1)) {
        file->descriptor_plus_one = descriptor + 1;
    } else {
        close(descriptor);
    }
    errno = -result;
    return result < 0 ? NULL : host->scratch.data;
}

char *host_read(struct host *host, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    int descriptor = open_formatted(host, O_RDONLY, format, arguments);
    va_end(arguments);
    return read_open(host, descriptor, NULL, false);
}

char *host_read_link(struct host *host, const char *format, ...)
{
    char room[PATH_MAX];
    va_list arguments;

    va_start(arguments, format);
    const char *path = relative(room, format, arguments);
    va_end(arguments);
    if (!path)
        return NULL;
    buffer_clear(&host->scratch);

    ssize_t size = readlinkat(host->root, path, buffer_reserve(&host->scratch, PATH_MAX), PATH_MAX);
    if (size < 0)
        return NULL;
    buffer_commit(&host->scratch, size);
    return host->scratch.data;
}

bool host_read_number(struct host *host, int64_t *number, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    int descriptor = open_formatted(host, O_RDONLY, format, arguments);
    va_end(arguments);

    const char *text = read_open(host, descriptor, NULL, true);
    return text && scan_number(&text, number);
}

char *host_reread(struct host *host, struct kept_file *file, const char *format, ...)
{
    int descriptor = file ? file->descriptor_plus_one - 1 : -1;

    if (descriptor < 0) {
        va_list arguments;

        va_start(arguments, format);
        descriptor = open_formatted(host, O_RDONLY, format, arguments);
        va_end(arguments);
    }
    return read_open(host, descriptor, file, true);
}

char *host_reread_list(struct host *host, struct kept_file *file, const char *path)
{
    int descriptor = file->descriptor_plus_one ? file->descriptor_plus_one - 1
                                               : host_open_path(host, O_RDONLY, "%s", path);

    return read_open(host, descriptor, file, false);
}

void host_forget(struct host *host, struct kept_file *file)
{
    if (!file->descriptor_plus_one)
        return;
    close(file->descriptor_plus_one - 1);
    file->descriptor_plus_one = 0;
    host_refund(host, 1);
}

bool host_spend(struct host *host, long count)
{
    if (host->spare_descriptors < count)
        return false;
    host->spare_descriptors -= count;
    return true;
}

void host_refund(struct host *host, long count)
{
    host->spare_descriptors += count;
}
