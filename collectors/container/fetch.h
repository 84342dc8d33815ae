/*
 * Reads a runtime's file or folder. A rootless runtime's belong to a user, who can make them
 * anything and put them anywhere. So they are read by another thread, only if that user owns them,
 * and within a share of the time.
 */
#pragma once

#include "base/host.h"
#include "base/map.h"

enum { ANY_OWNER = -1 };

struct fetch {
    const char *path;
    int64_t owner;
    size_t limit; /* bytes */
    bool folder;
};

/* The time that each user has left. Zeroed is ready. */
struct fetcher {
    struct map allowances;
};

/*
 * Replaces `out` with a regular file, or with the names in a folder that are not hidden, each
 * followed by a NUL. It is left empty for a file over the limit, and on any failure.
 */
void fetcher_read(struct fetcher *fetcher, const struct host *host, struct fetch fetch,
                  struct buffer *out);
/* Takes time that was spent on what a user wrote from that user's share. */
void fetcher_charge(struct fetcher *fetcher, int64_t owner, int64_t time);
/* Does not wait for reads that hang. */
void fetcher_free(struct fetcher *fetcher);
