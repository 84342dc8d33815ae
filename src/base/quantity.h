/* Numbers, durations and sizes as users type them, whatever the locale. */
#pragma once

#include <stdint.h>

#include "base/error.h"

/* Times are nanoseconds in an int64_t throughout. */
#define MICROSECOND INT64_C(1000)
#define MILLISECOND (1000 * MICROSECOND)
#define SECOND (1000 * MILLISECOND)
#define MINUTE (60 * SECOND)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)
#define NEVER INT64_MAX

#define KIB INT64_C(1024)
#define MIB (1024 * KIB)
#define GIB (1024 * MIB)

/* `0.5` or `0,5`, but not the ambiguous `1,500`. No sign, no exponent. */
bool parse_decimal(const char *text, double *number, struct error *error);
bool parse_integer(const char *text, int64_t least, int64_t most, int64_t *number,
                   struct error *error);
/* `500ms`, `10m`, `1h30m`. A bare number counts in `bare_unit`, such as SECOND. */
bool parse_duration(const char *text, int64_t bare_unit, int64_t *duration, struct error *error);
/* `4096`, `512M`, `512MiB`, `1.5g`. All multiples are powers of 1024. */
bool parse_size(const char *text, int64_t *bytes, struct error *error);
/* `yes`, `true`, `on`, `1`, and their opposites. */
bool parse_boolean(const char *text, bool *value, struct error *error);
