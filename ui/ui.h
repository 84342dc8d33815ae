/* The screen, over any tape: the ring of a live sampler, or a recording. */
#pragma once

#include "query/scope.h"
#include "store/tape.h"
#include "ui/services.h"

/* All of this stays the caller's. */
struct ui_start {
    struct tape *tape; /* has at least one frame */
    bool replay;       /* the tape is a recording */
    bool exit_at_end;  /* of the tape, as -n asks */
    bool paused;       /* it starts at `position`, instead of following the tape's end */
    int64_t position;
    struct tape *verdicts; /* if not NULL, its findings replace those of the frames */
    const struct settings *settings;
    const struct scope *scope;
    const char *cgroup; /* to attach to, as typed */
    const char *notice; /* to show at first, or NULL */
    const struct services *services;
};

/* Returns when the user quits. Bad names and filters fail before the terminal is touched. */
bool ui_run(const struct ui_start *start, struct error *error);
