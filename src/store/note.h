/* A note is a line of text about a moment. Its record follows the last frame taken before it. */
#pragma once

#include "base/bytes.h"

enum { LONGEST_NOTE = 1024 };

/* These numbers are part of the recording format. */
enum note_kind {
    NOTE_MARK = 0,    /* set by a user, or for an event such as a container's restart */
    NOTE_FINDING = 1, /* a finding begins */
    NOTE_GAP = 2,     /* why frames are missing before the one that it follows */
};

/* Does not own `text`. */
struct note {
    enum note_kind kind;
    int64_t wall;
    const char *text;
};

/* The text is cut at LONGEST_NOTE bytes. */
void note_write(struct buffer *payload, const struct note *note);
/* The text goes into `storage`. False for a bad payload, or a kind that is unknown here. */
bool note_read(struct bytes payload, struct note *note, struct buffer *storage);
