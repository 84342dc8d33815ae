#include "base/clock.h"

enum { LONGEST_TIME = 64 };

int64_t clock_read(clockid_t clock)
{
    struct timespec now;

    return clock_gettime(clock, &now) == 0 ? now.tv_sec * SECOND + now.tv_nsec : -1;
}

struct timespec clock_timespec(int64_t time)
{
    return (struct timespec){ .tv_sec = time / SECOND, .tv_nsec = time % SECOND };
}

static void add_time(struct buffer *out, const struct tm *parts, const char *format)
{
    buffer_commit(out, strftime(buffer_reserve(out, LONGEST_TIME), LONGEST_TIME, format, parts));
}

void clock_format_utc(struct buffer *out, int64_t wall)
{
    struct timespec time = clock_timespec(MAX(wall, 0));
    struct tm parts;

    add_time(out, gmtime_r(&time.tv_sec, &parts), "%Y-%m-%dT%H:%M:%S");
    buffer_printf(out, ".%03dZ", (int)(time.tv_nsec / MILLISECOND));
}

void clock_format_local(struct buffer *out, int64_t wall, const char *format)
{
    time_t seconds = MAX(wall, 0) / SECOND;
    struct tm parts;

    add_time(out, localtime_r(&seconds, &parts), format);
}
