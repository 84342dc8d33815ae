/*
 * The host handle: the root directory and clocks that collectors read through, and the budget of
 * descriptors that they may keep open. One thread uses a handle. Paths are absolute, as seen from
 * its root. Functions that return an int give a negative errno on failure.
 */
#pragma once

#include <dirent.h>

#include "base/buffer.h"
#include "base/error.h"

struct host {
    int root;
    char *snapshots; /* see host_open_snapshots(); NULL on the running machine */
    unsigned step;
    long ticks_per_second, page_size;
    bool own_pids; /* the pids in /proc are the ones that system calls take */
    long spare_descriptors;
    struct buffer scratch; /* holds the text that the last read returned */
};

/* The running machine. Raises the soft limit on open files to the hard one. */
struct host *host_open(struct error *error);
/*
 * Copies of /proc and /sys in folders 0, 1, 2... of `folder`, one for each sample. The boot clock
 * is each copy's proc/uptime.
 */
struct host *host_open_snapshots(const char *folder, struct error *error);
/* Moves on to the next snapshot; false after the last. */
bool host_step(struct host *host);
void host_close(struct host *host);

/* The boot clock, which never steps and runs on through a suspend. */
int64_t host_now(const struct host *host);
int64_t host_wall(const struct host *host);

int host_open_path(const struct host *host, int flags, const char *format, ...) PRINTF(3, 4);
/* The caller closes it. NULL with errno set on failure. */
DIR *host_open_folder(const struct host *host, const char *format, ...) PRINTF(2, 3);
bool host_has(const struct host *host, const char *format, ...) PRINTF(2, 3);

/* These return text that the caller may alter, valid until the next read, or NULL with errno. */
char *host_read(struct host *host, const char *format, ...) PRINTF(2, 3);
char *host_read_link(struct host *host, const char *format, ...) PRINTF(2, 3);
bool host_read_number(struct host *host, int64_t *number, const char *format, ...) PRINTF(3, 4);

/* A file that is read again and again, and kept open while the budget lasts. Zeroed is closed. */
struct kept_file {
    int descriptor_plus_one;
};

/*
 * For a file that the kernel prints in one piece, such as /proc/PID/stat or any cgroup statistic:
 * a short read is its end. The path is only formatted if the file has to be opened.
 */
char *host_reread(struct host *host, struct kept_file *file, const char *format, ...) PRINTF(3, 4);
/* For a file of many records, such as /proc/diskstats, which comes a page at a time. */
char *host_reread_list(struct host *host, struct kept_file *file, const char *path);
void host_forget(struct host *host, struct kept_file *file);

/* Takes `count` descriptors from the budget, if it has them. host_refund() gives them back. */
bool host_spend(struct host *host, long count);
void host_refund(struct host *host, long count);
