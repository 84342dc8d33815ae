/* One pass over the frames of a recording that --from and --to select, with its warnings. */
#pragma once

#include "cli/options.h"
#include "store/cursor.h"
#include "store/recording.h"

/* Callers may read all of this. */
struct playback {
    const struct options *options;
    struct recording *recording;
    struct cursor *cursor;
    int64_t from, to;      /* wall times; known once the first frame is read */
    int64_t last_position; /* no frame after it is wanted */
    uint64_t frames;       /* handed out so far */
    bool started;
    struct words *caveats; /* a caller may set this, to get a copy of each warning */
};

/* Call playback_close() whether or not this succeeds. */
bool playback_open(struct playback *playback, const struct options *options, const char *path,
                   struct error *error);
/* NULL after the last. The frame lasts until the next call. */
const struct frame *playback_next(struct playback *playback);
/* Now and then, says on a terminal how far it has come. */
void playback_show_progress(const struct playback *playback);
/*
 * Warns of damage. Fails if there was no frame, or if some need a newer hptop. Takes the outcome so
 * far, and leaves an earlier error alone.
 */
bool playback_close(struct playback *playback, bool good, struct error *error);

/* The wall times of --from and --to in a recording that runs from `first` to `last`. */
bool playback_range(const struct options *options, int64_t first, int64_t last, int64_t *from,
                    int64_t *to, struct error *error);
/* Fails, saying that there is no frame in that range, and where there are some. */
bool playback_fail_empty(const struct options *options, const struct recording *recording,
                         struct error *error);
