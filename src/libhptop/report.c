/* The reports of the public handle. They are the same in every locale. */
#include <errno.h>
#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>
#include <wctype.h>

#include "handle.h"

struct report {
    struct hptop_counters *counters;
    FILE *stream;
    unsigned format;
    double operations, elapsed;
};

static const char *skip_digits(const char *text)
{
    return text + strspn(text, "0123456789");
}

/* By JSON's rules, so that a sweep's parameters come out as numbers. */
static bool is_number(const char *text)
{
    const char *start = text + (*text == '-'), *end = skip_digits(start);

    if (end == start || (*start == '0' && end > start + 1))
        return false;
    if (*end == '.' && skip_digits(end + 1) > end + 1)
        end = skip_digits(end + 1);
    if (*end == 'e' || *end == 'E') {
        start = end + 1 + (end[1] == '+' || end[1] == '-');
        end = skip_digits(start) > start ? skip_digits(start) : end;
    }
    return !*end;
}

/* The bytes of the printable character at `text`, or 0 for a control or an ill-formed byte. */
static size_t printable_length(const char *text)
{
    wchar_t character;
    size_t length = mbrtowc(&character, text, strnlen(text, 4), &(mbstate_t){ 0 });
    bool reorders = length <= 4 && ((character >= 0x202a && character <= 0x202e) ||
                                    (character >= 0x2066 && character <= 0x2069));

    return length <= 4 && iswprint(character) && !reorders ? length : 0;
}

/* What could steer a terminal is spelt \xNN, and what could be a formula follows an apostrophe. */
static void print_text(const struct report *report, const char *text)
{
    bool json = report->format == HPTOP_JSON, csv = report->format == HPTOP_CSV;
    const char *quote = json || (csv && strpbrk(text, ",\"")) ? "\"" : "";

    fputs(quote, report->stream);
    if (csv && *text && strchr("=+-@", *text))
        fputc('\'', report->stream);
    while (*text) {
        size_t length = printable_length(text);

        if (json ? !length || *text == '"' || *text == '\\' : csv && *text == '"')
            fputc(json ? '\\' : '"', report->stream);
        if (length)
            fwrite(text, 1, length, report->stream);
        else
            fprintf(report->stream, "\\x%02x", (unsigned char)*text);
        text += length ? length : 1;
    }
    fputs(quote, report->stream);
}

static struct hptop_result result_at(const struct report *report, int index)
{
    struct hptop_result result;

    hptop_result_get(&report->counters->plan, report->counters->set, report->elapsed, index,
                     &result);
    if (result.unit == HPTOP_UNIT_COUNT || result.unit == HPTOP_UNIT_SECONDS)
        result.value /= report->operations;
    return result;
}

static void print_for_people(const struct report *report)
{
    static const char *const suffixes[] = { [HPTOP_UNIT_COUNT] = "",
                                            [HPTOP_UNIT_SECONDS] = "s",
                                            [HPTOP_UNIT_RATIO] = "",
                                            [HPTOP_UNIT_PERCENT] = "%" };
    const struct hptop_counters *counters = report->counters;

    for (int i = 0; i < counters->column_count; i++) {
        print_text(report, counters->columns[i].name);
        fputs(": ", report->stream);
        print_text(report, counters->columns[i].value);
        fputc('\n', report->stream);
    }
    if (report->operations != 1)
        fprintf(report->stream, "For each of %.15g operations:\n", report->operations);
    for (int i = 0; i < hptop_result_count(&counters->plan); i++) {
        struct hptop_result result = result_at(report, i);

        if (isnan(result.value)) {
            fprintf(report->stream, "%16s    %s  (%s)\n", "?", result.name, result.reason);
            continue;
        }
        fprintf(report->stream, "%16.*g %-1s  %s%s", result.value >= 1e6 ? 15 : 6, result.value,
                suffixes[result.unit], result.name, result.user_only ? "  (user side only)" : "");
        if (result.running < 100)
            fprintf(report->stream, "  (counted %.1f%% of the time)", result.running);
        fputc('\n', report->stream);
    }
}

/* A field of CSV or JSON has `text`, or else `number`. A header has only the names. */
static void print_field(const struct report *report, bool header, const char *name,
                        const char *text, double number)
{
    bool json = report->format == HPTOP_JSON;

    if (json || header)
        print_text(report, name);
    if (header)
        return;
    fputs(json ? ":" : "", report->stream);
    if (text && is_number(text))
        fputs(text, report->stream);
    else if (text)
        print_text(report, text);
    else if (isfinite(number))
        fprintf(report->stream, "%.15g", number);
    else
        fputs(json ? "null" : "", report->stream);
}

static void print_row(const struct report *report, bool header)
{
    const struct hptop_counters *counters = report->counters;
    bool json = report->format == HPTOP_JSON;

    fputs(json ? "{" : "", report->stream);
    for (int i = 0; i < counters->column_count; i++) {
        print_field(report, header, counters->columns[i].name, counters->columns[i].value, 0);
        fputc(',', report->stream);
    }
    print_field(report, header, "operations", NULL, report->operations);
    for (int i = 0; i < hptop_result_count(&counters->plan); i++) {
        struct hptop_result result = result_at(report, i);

        fputc(',', report->stream);
        print_field(report, header, result.name, NULL, result.value);
    }
    fputs(json ? "}\n" : "\r\n", report->stream);
}

static void print_report(const struct report *report, bool header_wanted)
{
    if (report->format == HPTOP_TEXT) {
        print_for_people(report);
        return;
    }
    if (report->format == HPTOP_CSV && header_wanted && !report->counters->has_header)
        print_row(report, true);
    report->counters->has_header |= report->format == HPTOP_CSV;
    print_row(report, false);
}

int hptop_report(struct hptop_counters *counters, FILE *stream, unsigned format, double operations)
{
    struct report report = { counters, stream, format & ~HPTOP_NO_HEADER, operations,
                             hptop_refresh(counters) };

    if (!stream || report.format > HPTOP_JSON || !isfinite(operations) || operations <= 0)
        return -EINVAL;

    locale_t neutral = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
    if (!neutral && !(neutral = newlocale(LC_CTYPE_MASK, "C", NULL)))
        return -ENOMEM;

    locale_t callers = uselocale(neutral);
    flockfile(stream);
    print_report(&report, !(format & HPTOP_NO_HEADER));

    int result = fflush(stream) != 0 ? -errno : ferror(stream) ? -EIO : 0;
    funlockfile(stream);
    uselocale(callers);
    freelocale(neutral);
    return result;
}

const char *hptop_report_text(struct hptop_counters *counters, unsigned format, double operations)
{
    size_t length;

    free(counters->report);
    counters->report = NULL;

    FILE *stream = open_memstream(&counters->report, &length);
    if (!stream)
        return NULL;

    int result = hptop_report(counters, stream, format, operations);
    if (fclose(stream) != 0 && !result)
        result = -ENOMEM;
    errno = -result;
    return result ? NULL : counters->report;
}
