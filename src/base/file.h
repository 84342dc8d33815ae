/* Reading and writing whole files. Functions that return an int give 0 or a negative errno. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

/*
 * Replaces `out` with the first `limit` bytes of a file. With `one_piece`, a short read is taken
 * for the end, which saves a system call.
 */
int file_read_from_start(int descriptor, size_t limit, bool one_piece, struct buffer *out);
int file_read_at(int folder, const char *path, size_t limit, struct buffer *out);
int file_write_all(int descriptor, const void *bytes, size_t size);

/*
 * Opens a path that the user named for writing, creating it with mode 0600; `flags` has O_WRONLY or
 * O_RDWR, and maybe O_TRUNC, O_APPEND or O_EXCL. Refuses what another user could have planted
 * there: their symbolic link anywhere in the path, their file or FIFO, or a second hard link.
 * Returns the descriptor, or -1.
 */
int file_create(const char *path, int flags, struct error *error);
/* Opens the folder that holds `path` with the same care, and points *leaf at the last component. */
int file_open_parent(const char *path, const char **leaf, struct error *error);
/* Opens a regular file for reading, by no link of another user's. Returns the descriptor, or -1. */
int file_open(const char *path, struct error *error);
/* Likewise, but it may be a folder or a pipe, for whose writer it waits. */
int file_open_any(const char *path, struct error *error);
/* Makes the folders above `path` that are missing, with mode 0700. */
bool file_make_parents(const char *path, struct error *error);
/* Replaces a file in one step, so that readers see the old bytes or the new. */
bool file_replace(const char *path, const void *bytes, size_t size, struct error *error);

/* Where a program is, as a shell would look for it, or NULL. The caller frees the path. */
char *file_find_program(const char *name);
