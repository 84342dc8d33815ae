/* A recording opened for reading: a file, a folder, or a pipe, which is fed into a ring. */
#pragma once

#include "base/error.h"
#include "store/tape.h"

struct recording;

/*
 * "-" is standard input. Of a pipe, it waits for the first record, and the newest `history` bytes
 * are kept; 0 is 32 MiB. Fails for what is no recording, or needs a newer hptop.
 */
struct recording *recording_open(const char *path, size_t history, struct error *error);
void recording_close(struct recording *recording);

/* The recording owns these. The name is for messages. */
struct tape *recording_tape(const struct recording *recording);
const char *recording_name(const struct recording *recording);
bool recording_is_pipe(const struct recording *recording);

/*
 * Waits for more from a pipe. A reader that catches up before each call misses nothing. False once
 * there is nothing new to catch up with, which for a file or folder is at once.
 */
bool recording_more(struct recording *recording);
/* Instead, has a thread feed the tape as fast as the pipe delivers. */
bool recording_follow(struct recording *recording, struct error *error);

/* Whether a tape that is not empty holds a recording that this hptop reads. */
bool recording_check(struct tape *tape, const char *name, struct error *error);
