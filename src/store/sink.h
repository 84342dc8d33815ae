/* Where a writer's bytes go: one locked file, or a pipe. For writer.c only. */
#pragma once

#include "base/error.h"

struct sink {
    int descriptor; /* -1 if closed */
    bool is_file, unsynced;
    int hurry; /* a bell, or -1; see writer_hurry_on() */
};

/* Opens "-", or a path for appending. A file must be empty or a recording, and have no writer. */
bool sink_open(struct sink *sink, const char *path, bool fresh, struct error *error);
/* Takes over the descriptor of a file that was just made. */
void sink_adopt(struct sink *sink, int descriptor);

/* These give 0 or an errno. A file gets all of the bytes or none. */
int sink_write(struct sink *sink, const char *bytes, size_t size);
int sink_sync(struct sink *sink);
int sink_close(struct sink *sink);
