/* One text as a number, a duration, a size and a point in time. What is taken is within limits. */
#include <inttypes.h>
#include <time.h>

#include "base/moment.h"
#include "common.h"

/* Two days of a recording, in which the clocks of this zone go forward. */
#define ZONE "CET-1CEST,M3.5.0,M10.5.0/3"
#define FIRST (1774656000 * SECOND)
#define LAST (FIRST + 2 * DAY)

static void try_quantities(const char *text)
{
    struct error error = { 0 };
    int64_t whole;
    double number;
    bool truth;

    if (accepted(parse_decimal(text, &number, &error), &error))
        REQUIRE(isfinite(number) && number >= 0);
    if (accepted(parse_integer(text, -20, 19, &whole, &error), &error))
        REQUIRE(whole >= -20 && whole <= 19);
    if (accepted(parse_duration(text, SECOND, &whole, &error), &error))
        REQUIRE(whole >= 0 && whole <= 36525 * DAY);
    if (accepted(parse_size(text, &whole, &error), &error))
        REQUIRE(whole >= 0 && whole <= GIB * GIB);
    accepted(parse_boolean(text, &truth, &error), &error);
}

/* Printed in UTC by the C library, it is read as the same instant. */
static void read_back(int64_t wall)
{
    time_t seconds = wall / SECOND;
    char date[32];
    struct moment moment;
    struct error error;
    struct tm parts;

    strftime(date, sizeof date, "%FT%T", gmtime_r(&seconds, &parts));

    char *text = format_text("%s.%09" PRId64 "Z", date, wall % SECOND);
    REQUIRE(parse_moment(text, &moment, &error) && moment.time == wall);
    free(text);
}

static void try_moment(const char *text)
{
    struct error error = { 0 };
    struct moment moment;

    if (!accepted(parse_moment(text, &moment, &error), &error))
        return;

    int64_t wall = moment_resolve(moment, FIRST, LAST);
    REQUIRE(wall >= -DAY && wall < INT64_MAX / 3 * 2);
    if (moment.kind == MOMENT_TIME_OF_DAY)
        REQUIRE(wall >= FIRST && wall <= LAST);
    if (wall >= 0 && wall < LAST + 30000 * DAY)
        read_back(wall);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = copy_bytes((const char *)data, size);

    setenv("TZ", ZONE, true);
    tzset();
    try_quantities(text);
    try_moment(text);
    free(text);
    return 0;
}
