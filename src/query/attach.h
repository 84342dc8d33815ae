/* From the name given to -G to a cgroup. Only the frame is consulted, so it works in replay too. */
#pragma once

#include "base/error.h"
#include "query/scope.h"

/* The row of the cgroup with this path, or NO_ROW. */
uint32_t cgroup_row(const struct frame *frame, const char *path);

/* Replaces `rows` with the cgroups that are containers, in the order of their names. */
void container_rows(const struct frame *frame, row_list *rows);

/* Owns its texts. Zeroed is detached. */
struct attachment {
    char *name; /* as the user gave it */
    char *path;
    struct key key;
    char *title; /* the full name of the container or pod that it is, or NULL */
};

/*
 * Takes a path with or without the mount point, a systemd unit, a container or pod name, or the
 * start of a container id. On failure the attachment stays as it was.
 */
bool attachment_set(struct attachment *attachment, const struct frame *frame, const char *name,
                    struct error *error);
/* Looks for a successor if its cgroup is gone or empty. True if it now stands for a new one. */
bool attachment_follow(struct attachment *attachment, const struct frame *frame);
void attachment_clear(struct attachment *attachment);
