/* A typed value, as every output receives it: known, or unknown with a reason. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* These numbers are part of the recording format. */
enum state {
    UNREAD = 0,
    KNOWN = 1,
    NOT_APPLICABLE = 2, /* there is no such thing, like the limit of an unlimited cgroup */
    DENIED = 3,
    UNSUPPORTED = 4,
    CONTROLLER_OFF = 5,
    ACCOUNTING_OFF = 6,
    NO_BASELINE = 7,
    OVER_BUDGET = 8,
    READ_BLOCKED = 9,
    EVENTS_LOST = 10,
};

/* These numbers are part of the recording format. */
enum unit {
    NUMBER = 0,
    IDENTIFIER = 1, /* a number that names something, so it is never scaled or added up */
    BOOLEAN = 2,
    BYTES = 3,
    SECONDS = 4,
    PERCENT = 5,
    HERTZ = 6,
    RATIO = 7,
    WORDS = 8,
};

/* Does not own `text`. */
struct value {
    enum state state;
    double number;
    const char *text; /* NULL for numbers */
};

static inline struct value value_unknown(enum state reason)
{
    return (struct value){ .state = reason };
}

static inline struct value value_number(double number)
{
    return (struct value){ .state = KNOWN, .number = number };
}

/* NULL stands for a text that does not apply. */
static inline struct value value_text(const char *text)
{
    return (struct value){ .state = text ? KNOWN : NOT_APPLICABLE, .text = text };
}

/* Not applicable where the divisor is 0. */
static inline struct value value_ratio(double dividend, double divisor)
{
    return divisor != 0 ? value_number(dividend / divisor) : value_unknown(NOT_APPLICABLE);
}

static inline bool value_known(struct value value)
{
    return value.state == KNOWN;
}

/* Orders two known values. */
int value_compare(struct value a, struct value b);

const char *state_describe(enum state state);
/* Why a read that failed with this errno leaves its values unknown. */
enum state state_of_errno(int number);
