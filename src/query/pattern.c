#include "query/pattern.h"

#include <ctype.h>
#include <string.h>

enum { LONGEST_PATTERN = 256, MOST_COPIES = 256, MOST_ANCHORS = 16 };

/* The larger count in "{2,5}". */
static long repeat_count(const char *brace)
{
    char *end;
    long least = strtol(brace + 1, &end, 10);
    long most = *end == ',' ? strtol(end + 1, NULL, 10) : least;

    return CLAMP(MAX(least, most), 1, MOST_COPIES + 1);
}

/* regcomp() spells repeats out, so nested ones multiply, and it copies states for each anchor. */
static bool affordable(const char *text, struct error *error)
{
    long copies = 1, anchors = 0;

    if (strlen(text) > LONGEST_PATTERN)
        return fail_usage(error, "a pattern is limited to %d bytes", LONGEST_PATTERN);
    for (const char *at = text; *at; at++) {
        if (*at == '\\' && at[1]) {
            if (isdigit((unsigned char)*++at))
                return fail_usage(error, "a pattern cannot have back-references");
            anchors += strchr("bB<>`'", *at) != NULL;
        } else if (*at == '^' || *at == '$') {
            anchors++;
        } else if (*at == '{') {
            copies *= repeat_count(at);
        } else if (strchr("+*?", *at) && at > text && strchr(")+*?}", at[-1])) {
            copies *= 2;
        }
        if (copies > MOST_COPIES || anchors * copies > MOST_ANCHORS * MOST_ANCHORS ||
            anchors > MOST_ANCHORS)
            return fail_usage(error, "a pattern is limited to %d repeats and %d anchors in all",
                              MOST_COPIES, MOST_ANCHORS);
    }
    return true;
}

regex_t *pattern_compile(const char *text, struct error *error)
{
    if (!affordable(text, error))
        return NULL;

    regex_t *pattern = NEW(regex_t);
    int problem = regcomp(pattern, text, REG_EXTENDED | REG_NOSUB);
    if (!problem)
        return pattern;

    char reason[128];
    regerror(problem, pattern, reason, sizeof reason);
    fail_usage(error, "bad pattern '%s': %s", text, reason);
    free(pattern);
    return NULL;
}

bool pattern_matches(const regex_t *pattern, const char *text)
{
    return regexec(pattern, text, 0, NULL, 0) == 0;
}

void pattern_free(regex_t *pattern)
{
    if (pattern)
        regfree(pattern);
    free(pattern);
}
