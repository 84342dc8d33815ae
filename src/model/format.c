#include "model/format.h"

#include <math.h>
#include <stdio.h>

/* Three significant digits, and a prefix for each power of `base`. */
static void add_scaled(struct buffer *out, double number, double base, const char *prefixes)
{
    for (; number >= 999.5 && prefixes[1]; prefixes++)
        number /= base;
    buffer_printf(out, "%.*f", number < 99.95 && *prefixes != ' ', number);
    if (*prefixes != ' ')
        buffer_add_byte(out, *prefixes);
}

static void add_seconds(struct buffer *out, double seconds)
{
    static const char *const units[] = { "s", "ms", "us", "ns" };
    long whole = seconds < 1e15 ? (long)(seconds + 0.05) : 0;
    size_t unit = 0;

    if (whole >= 100L * 86400) {
        buffer_printf(out, "%ldd", whole / 86400);
    } else if (whole >= 86400) {
        buffer_printf(out, "%ldd%02ldh", whole / 86400, whole / 3600 % 24);
    } else if (whole >= 3600) {
        buffer_printf(out, "%ldh%02ldm", whole / 3600, whole / 60 % 60);
    } else if (whole >= 60) {
        buffer_printf(out, "%ldm%02lds", whole / 60, whole % 60);
    } else {
        for (; seconds < 0.9995 && unit + 1 < COUNT_OF(units); unit++)
            seconds *= 1000;
        buffer_printf(out, "%.*f%s", seconds < 99.95, seconds, units[unit]);
    }
}

static void add_count(struct buffer *out, double number)
{
    if (number >= 99999.5)
        add_scaled(out, number, 1000, " kMGTPE");
    else
        buffer_printf(out, "%.*f", number < 9.95 && fabs(number - round(number)) >= 0.05, number);
}

static void add_number(struct buffer *out, double number, enum unit unit)
{
    if (unit == BOOLEAN) {
        buffer_add_text(out, number != 0 ? "yes" : "no");
        return;
    }
    if (number < 0)
        buffer_add_byte(out, '-');
    number = fabs(number);
    if (unit == PERCENT)
        buffer_printf(out, "%.*f", number < 9999.95, number);
    else if (unit == RATIO)
        buffer_printf(out, "%.*f", number < 999.995 ? 2 : 0, number);
    else if (unit == IDENTIFIER || number == 0)
        format_exact(out, number);
    else if (unit == BYTES)
        add_scaled(out, number, 1024, " KMGTPE");
    else if (unit == HERTZ)
        add_scaled(out, number, 1000, " kMGT");
    else if (unit == SECONDS)
        add_seconds(out, number);
    else
        add_count(out, number);
}

void format_value(struct buffer *out, struct value value, enum unit unit)
{
    if (!value_known(value))
        buffer_add_byte(out, value.state == NOT_APPLICABLE ? '-' : '?');
    else if (value.text)
        buffer_add_text(out, value.text);
    else
        add_number(out, value.number, unit);
}

int format_width(enum unit unit)
{
    if (unit == BOOLEAN || unit == IDENTIFIER || unit == WORDS)
        return 1;
    return unit == SECONDS ? 6 : 5;
}

void format_exact(struct buffer *out, double number)
{
    if (fabs(number) >= 1e18 || number != floor(number)) {
        buffer_printf(out, "%.15g", number);
        return;
    }

    /* Most of what is printed is whole, and printf would take most of the time. */
    char digits[20], *first = digits + sizeof digits;
    uint64_t rest = (uint64_t)fabs(number);
    do
        *--first = (char)('0' + rest % 10);
    while (rest /= 10);
    if (number < 0)
        *--first = '-';
    buffer_add(out, first, digits + sizeof digits - first);
}

struct brief brief(double number, enum unit unit)
{
    struct buffer text = { 0 };
    struct brief result;

    add_number(&text, number, unit);
    snprintf(result.text, sizeof result.text, "%s", buffer_text(&text));
    buffer_free(&text);
    return result;
}
