/*
 * A tape at a glance: the host's load from end to end, with its gaps, reboots and marks. Its memory
 * is bounded, as neighbouring frames are merged, keeping their peaks, while the tape grows.
 */
#pragma once

#include "model/frame.h"
#include "store/note.h"
#include "store/tape.h"

struct timeline;

enum { MOST_MARKS = 1024 /* the newest are kept */ };

enum span_flag {
    SPAN_GAP = 1 << 0, /* frames are missing before one of its own */
    SPAN_REBOOT = 1 << 1,
    SPAN_MARK = 1 << 2,
    SPAN_FINDING = 1 << 3,
};

/* Successive frames. */
struct timeline_span {
    uint64_t frames;
    int64_t first_position, last_position, first_wall, last_wall;
    float peak[RESOURCE_COUNT]; /* NaN is unknown */
    int64_t peak_position[RESOURCE_COUNT];
    unsigned flags;
};

struct timeline *timeline_create(struct tape *tape);
void timeline_free(struct timeline *timeline);
/* Catches up with what the tape has gained and lost. */
void timeline_update(struct timeline *timeline);

/* Divides the frames evenly among at most `most` spans, and returns how many there are. */
size_t timeline_spans(const struct timeline *timeline, struct timeline_span *spans, size_t most);

/*
 * The position of the nearest peak after `position`, or before it; -1 if there is none. A peak is
 * the top of a stretch that lies over a quarter of the way from the mean to the highest load.
 */
int64_t timeline_peak(const struct timeline *timeline, enum resource resource, int64_t position,
                      bool forwards);

/* Adds a mark or finding that is not on the tape. */
void timeline_add_note(struct timeline *timeline, const struct note *note);
/* Forgets the tape's findings, those to come too. */
void timeline_drop_findings(struct timeline *timeline);
/* The last mark set for a time in (after, until], or NULL. It lasts until the timeline changes. */
const struct note *timeline_mark(const struct timeline *timeline, int64_t after, int64_t until);
/* The nearest mark or finding after `wall`, or the nearest at or before it; likewise. */
const struct note *timeline_next_mark(const struct timeline *timeline, int64_t wall, bool forwards);

/* SPAN_REBOOT, SPAN_GAP or 0: what lies between two frames that are neighbours on a tape. */
unsigned timeline_break(const struct stamp *before, const struct stamp *stamp);
