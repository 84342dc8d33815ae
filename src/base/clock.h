/* The clocks, in nanoseconds, and wall time as text. */
#pragma once

#include <time.h>

#include "base/buffer.h"
#include "base/quantity.h"

/* Returns -1 if the clock cannot be read. */
int64_t clock_read(clockid_t clock);
struct timespec clock_timespec(int64_t time);

static inline double clock_seconds(int64_t time)
{
    return (double)time / SECOND;
}

/* Appends RFC 3339 in UTC with milliseconds. */
void clock_format_utc(struct buffer *out, int64_t wall);
/* Appends local time in a format of strftime(3). */
void clock_format_local(struct buffer *out, int64_t wall, const char *format)
    __attribute__((format(strftime, 3, 0)));
