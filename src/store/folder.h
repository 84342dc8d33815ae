/*
 * A folder of rotating files, as its one writer sees it. Only files with the names that it gives,
 * hptop-NUMBER-TIME.hptop, are counted against its limits or ever removed. It is refused
 * if one of those belongs to another user.
 */
#pragma once

#include "base/error.h"
#include "store/encoder.h"

struct folder;

/* 0 is no limit. */
struct retention {
    int64_t time; /* a file goes once its newest frame is older than this */
    int64_t size; /* of all files together */
};

/* Files end with a chunk, so chunks must be this short for the limits to be kept closely. */
struct chunk_limits retention_chunks(struct retention retention);

/* Makes the folder if need be, and locks it. */
struct folder *folder_open(const char *path, struct retention retention, struct error *error);
void folder_close(struct folder *folder);

/* Whether a chunk that starts at `wall` belongs in a new file. */
bool folder_wants_file(const struct folder *folder, int64_t wall);
/* Starts the next file, and returns a descriptor that the caller closes, or -1. */
int folder_start_file(struct folder *folder, int64_t wall, struct error *error);
/* Removes old files so that `size` more bytes fit, and counts those. The file in use stays. */
bool folder_make_room(struct folder *folder, int64_t wall, size_t size, struct error *error);
/* Says that no file is in use, so that the last may expire too. */
void folder_end_file(struct folder *folder);
