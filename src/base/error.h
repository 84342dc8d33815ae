/* An error is one line that names the cause and the remedy. It travels up; only src/cli prints. */
#pragma once

#include <stdbool.h>

#include "base/memory.h"

struct error {
    char message[1024];
    int number; /* the errno behind it, or 0 */
    bool usage; /* the user's input is at fault */
};

void error_set(struct error *error, int number, bool usage, const char *format, ...) PRINTF(4, 5);
void error_prepend(struct error *error, const char *format, ...) PRINTF(2, 3);
void error_append(struct error *error, const char *format, ...) PRINTF(2, 3);

static inline bool error_result(void)
{
    return false;
}

/* Each of these is false, so that a function can `return fail(...)`. */
#define fail(error, ...) (error_set(error, 0, false, __VA_ARGS__), error_result())
#define fail_usage(error, ...) (error_set(error, 0, true, __VA_ARGS__), error_result())
/* Follows the message with ": " and the description of errno value `number`. */
#define fail_system(error, number, ...) \
    (error_set(error, number, false, __VA_ARGS__), error_result())
/* Puts context and ": " before the message of an error that is on its way up. */
#define fail_within(error, ...) (error_prepend(error, __VA_ARGS__), error_result())
/* Follows the message with "; " and a remedy. */
#define fail_remedy(error, ...) (error_append(error, __VA_ARGS__), error_result())
