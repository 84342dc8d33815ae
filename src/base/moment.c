#include "base/moment.h"

#include <ctype.h>
#include <string.h>
#include <time.h>

/* Nanoseconds since 1970 must fit half of an int64_t. */
enum { FIRST_YEAR = 1970, LAST_YEAR = 2115 };

static bool take_char(const char **text, const char *choices)
{
    return **text && strchr(choices, **text) && ++*text;
}

static bool take_digits(const char **text, int least, int most, int highest, int *number)
{
    int count = 0;

    for (*number = 0; count < most && isdigit((unsigned char)**text); count++)
        *number = *number * 10 + *(*text)++ - '0';
    return count >= least && *number <= highest;
}

static bool take_time_of_day(const char **text, int64_t *time)
{
    int hour, minute, second = 0;

    if (!take_digits(text, 1, 2, 23, &hour) || !take_char(text, ":") ||
        !take_digits(text, 2, 2, 59, &minute))
        return false;

    bool has_seconds = take_char(text, ":");
    if (has_seconds && !take_digits(text, 2, 2, 59, &second))
        return false;
    *time = hour * HOUR + minute * MINUTE + second * SECOND;
    if (!has_seconds || !take_char(text, ".,"))
        return true;

    const char *fraction = *text;
    for (int64_t unit = SECOND / 10; isdigit((unsigned char)**text); unit /= 10)
        *time += (*(*text)++ - '0') * unit;
    return *text > fraction;
}

static bool take_date(const char **text, struct tm *date)
{
    if (!take_digits(text, 4, 4, LAST_YEAR, &date->tm_year) || date->tm_year < FIRST_YEAR ||
        !take_char(text, "-") || !take_digits(text, 1, 2, 12, &date->tm_mon) ||
        !take_char(text, "-") || !take_digits(text, 1, 2, 31, &date->tm_mday))
        return false;
    date->tm_year -= 1900;
    date->tm_mon--;

    /* A day that the month does not have becomes one of another month. */
    struct tm normal = *date;
    timegm(&normal);
    return normal.tm_mon == date->tm_mon;
}

static bool take_zone(const char **text, int64_t *offset)
{
    int sign = **text == '-' ? -1 : 1, hours = 0, minutes = 0;

    if (!take_char(text, "Zz")) {
        if (!take_char(text, "+-") || !take_digits(text, 2, 2, 23, &hours))
            return false;
        if ((take_char(text, ":") || **text) && !take_digits(text, 2, 2, 59, &minutes))
            return false;
    }
    *offset = sign * (hours * HOUR + minutes * MINUTE);
    return true;
}

static int64_t local_wall(struct tm date, int64_t time_of_day)
{
    date.tm_hour = (int)(time_of_day / HOUR);
    date.tm_min = (int)(time_of_day % HOUR / MINUTE);
    date.tm_sec = 0;
    date.tm_isdst = -1;
    return mktime(&date) * SECOND + time_of_day % MINUTE;
}

static bool parse_dated(const char *text, int64_t *wall)
{
    struct tm date = { 0 };
    int64_t time = 0, offset;

    if (!take_date(&text, &date) || (take_char(&text, "Tt ") && !take_time_of_day(&text, &time)))
        return false;
    take_char(&text, " ");
    if (!*text) {
        *wall = local_wall(date, time);
        return true;
    }
    if (!take_zone(&text, &offset))
        return false;
    *wall = timegm(&date) * SECOND + time - offset;
    return !*text;
}

bool parse_moment(const char *text, struct moment *moment, struct error *error)
{
    const char *start = text + strspn(text, " "), *rest = start;

    if (*start == '+' || *start == '-') {
        moment->kind = *start == '+' ? MOMENT_AFTER_START : MOMENT_BEFORE_END;
        return parse_duration(start + 1, SECOND, &moment->time, error);
    }
    moment->kind = MOMENT_TIME_OF_DAY;
    if (take_time_of_day(&rest, &moment->time) && !rest[strspn(rest, " ")])
        return true;
    moment->kind = MOMENT_WALL;
    return parse_dated(start, &moment->time) ||
           fail_usage(error,
                      "'%.40s' is not a point in time; write it like 14:05, '2026-03-01 14:05:30', "
                      "-10m or +90s",
                      text);
}

static int64_t occurrence(int64_t time_of_day, int64_t near, int days_later)
{
    time_t seconds = near / SECOND;
    struct tm date;

    localtime_r(&seconds, &date);
    date.tm_mday += days_later;
    return local_wall(date, time_of_day);
}

int64_t moment_resolve(struct moment moment, int64_t first, int64_t last)
{
    if (moment.kind == MOMENT_AFTER_START)
        return first + moment.time;
    if (moment.kind == MOMENT_BEFORE_END)
        return MAX(last - moment.time, 0);
    if (moment.kind != MOMENT_TIME_OF_DAY)
        return moment.time;

    int day = occurrence(moment.time, last, 0) > last ? -1 : 0;
    int64_t before = occurrence(moment.time, last, day),
            after = occurrence(moment.time, last, day + 1);
    return first - before > after - last ? after : before;
}
