#include "base/quantity.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/words.h"

#define DIGITS "0123456789"
/* Leaves room to add a duration to any clock reading. */
#define LONGEST_DURATION (36525 * DAY)
#define LARGEST_SIZE (1024 * MIB * GIB)

struct suffix {
    const char *names;
    int64_t factor;
};

static const struct suffix time_suffixes[] = {
    { "ns", 1 },
    { "us,\xc2\xb5s", MICROSECOND },
    { "ms", MILLISECOND },
    { "s,sec,secs,second,seconds", SECOND },
    { "m,min,mins,minute,minutes", MINUTE },
    { "h,hour,hours", HOUR },
    { "d,day,days", DAY },
    { "w,week,weeks", 7 * DAY },
    { NULL, 0 },
};

static const struct suffix size_suffixes[] = {
    { "b", 1 },          { "k,kb,kib", KIB },      { "m,mb,mib", MIB },
    { "g,gb,gib", GIB }, { "t,tb,tib", KIB *GIB }, { "p,pb,pib", MIB *GIB },
    { NULL, 0 },
};

static const char *skip_spaces(const char *text)
{
    return text + strspn(text, " \t");
}

static bool take_decimal(const char **text, double *number)
{
    const char *at = skip_spaces(*text);
    double digits = 0, divisor = 1;
    bool any = false, fraction = false;

    for (;; at++) {
        if (isdigit((unsigned char)*at)) {
            digits = digits * 10 + (*at - '0');
            divisor *= fraction ? 10 : 1;
            any = true;
        } else if ((*at == '.' || *at == ',') && !fraction) {
            fraction = true;
        } else {
            break;
        }
    }
    *number = digits / divisor;
    *text = skip_spaces(at);
    return any && isfinite(*number);
}

/* "1,500" is one and a half to some, and fifteen hundred to others. */
static bool unambiguous(const char *text, struct error *error)
{
    const char *start = skip_spaces(text), *comma = start + strspn(start, DIGITS);

    if (*comma != ',' || comma == start || comma - start > 3 || *start == '0' ||
        strspn(comma + 1, DIGITS) != 3)
        return true;
    return fail_usage(error, "'%.40s' is ambiguous; leave the comma out, or write a point", text);
}

/* Takes the letters at *text, and returns their factor or 0. */
static int64_t take_suffix(const char **text, const struct suffix *suffix)
{
    size_t length = strcspn(*text, DIGITS "., \t");

    for (; suffix->names; suffix++) {
        for (const char *name = suffix->names; *name; name += *name == ',') {
            size_t name_length = strcspn(name, ",");

            if (name_length == length && strncasecmp(name, *text, length) == 0) {
                *text = skip_spaces(*text + length);
                return suffix->factor;
            }
            name += name_length;
        }
    }
    return 0;
}

bool parse_decimal(const char *text, double *number, struct error *error)
{
    const char *at = text;

    if (!take_decimal(&at, number) || *at)
        return fail_usage(error, "'%.40s' is not a number", text);
    return unambiguous(text, error);
}

bool parse_integer(const char *text, int64_t least, int64_t most, int64_t *number,
                   struct error *error)
{
    char *end;

    errno = 0;
    *number = strtoll(text, &end, 10);
    if (errno || end == text || *skip_spaces(end) || *number < least || *number > most)
        return fail_usage(error, "'%.40s' is not a whole number from %" PRId64 " to %" PRId64, text,
                          least, most);
    return true;
}

bool parse_duration(const char *text, int64_t bare_unit, int64_t *duration, struct error *error)
{
    const char *at = text;
    double total = 0;

    do {
        bool first = at == text;
        int64_t factor = 0;
        double number;

        if (take_decimal(&at, &number))
            factor = first && !*at ? bare_unit : take_suffix(&at, time_suffixes);
        if (!factor)
            return fail_usage(error, "'%.40s' is not a time; write it like 2, 500ms or 1h30m",
                              text);
        total += number * (double)factor;
    } while (*at);
    if (total > (double)LONGEST_DURATION)
        return fail_usage(error, "'%.40s' is too long a time; the limit is 100 years", text);
    *duration = llround(total);
    return unambiguous(text, error);
}

bool parse_size(const char *text, int64_t *bytes, struct error *error)
{
    const char *at = text;
    int64_t factor = 0;
    double number;

    if (take_decimal(&at, &number))
        factor = *at ? take_suffix(&at, size_suffixes) : 1;
    if (!factor || *at)
        return fail_usage(error, "'%.40s' is not a size; write it like 512M or 1.5G", text);
    if (number * (double)factor > (double)LARGEST_SIZE)
        return fail_usage(error, "'%.40s' is too large a size; the limit is 1024P", text);
    *bytes = llround(number * (double)factor);
    return unambiguous(text, error);
}

bool parse_boolean(const char *text, bool *value, struct error *error)
{
    static const char *const names[] = {
        "no", "yes", "false", "true", "off", "on", "0", "1", NULL
    };
    int index;

    if (!parse_choice(text, names, "answer", &index, error))
        return fail_usage(error, "'%.40s' is neither yes nor no", text);
    *value = index % 2;
    return true;
}
