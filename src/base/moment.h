/* Points in time as users type them, for --from, --to and jumps. */
#pragma once

#include "base/error.h"
#include "base/quantity.h"

enum moment_kind {
    MOMENT_NONE,        /* zeroed: not given */
    MOMENT_WALL,        /* 2026-03-01 14:05:30, or RFC 3339 */
    MOMENT_TIME_OF_DAY, /* 14:05, in local time */
    MOMENT_AFTER_START, /* +90s */
    MOMENT_BEFORE_END,  /* -10m */
};

struct moment {
    enum moment_kind kind;
    int64_t time;
};

bool parse_moment(const char *text, struct moment *moment, struct error *error);

/*
 * Its wall time in a recording that runs from `first` to `last`. A time of day is its last
 * occurrence in there, or else the one nearest to it.
 */
int64_t moment_resolve(struct moment moment, int64_t first, int64_t last);
