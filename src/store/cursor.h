/*
 * A cursor decodes a tape one frame at a time, and steps over whatever is damaged. It owns its
 * frame, which changes whenever it moves. A move that returns false leaves it where it was.
 */
#pragma once

#include "model/frame.h"
#include "store/tape.h"

struct cursor;

/* What a cursor had to step over. */
struct losses {
    uint64_t damaged_places;
    uint64_t overtaken; /* times that the tape dropped frames before they were read */
    bool too_new;       /* there are records that need a newer hptop */
};

/* Starts before the first frame. */
struct cursor *cursor_create(struct tape *tape);
/* Before its first move: decodes only the metrics with these names, which must outlive it. */
void cursor_narrow(struct cursor *cursor, const struct words *names);
void cursor_free(struct cursor *cursor);

bool cursor_next(struct cursor *cursor);
bool cursor_previous(struct cursor *cursor);
/* Goes to the last frame at or before `position`, or else to the first one. */
bool cursor_seek(struct cursor *cursor, int64_t position);
/* Goes to the frame whose interval holds that time, or else to the nearest end. */
bool cursor_seek_time(struct cursor *cursor, int64_t wall);

/* NULL until the cursor is at a frame. */
const struct frame *cursor_frame(const struct cursor *cursor);
int64_t cursor_position(const struct cursor *cursor);
struct losses cursor_losses(const struct cursor *cursor);
