#include "query/pattern.h"

#include <ctype.h>
#include <string.h>

#define ESCAPED_ANCHORS "bB<>`'"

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
            anchors += strchr(ESCAPED_ANCHORS, *at) != NULL;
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

/* What follows a set such as "[^]a[:digit:]]", given what follows its first bracket. */
static const char *skip_set(const char *at)
{
    at += *at == '^';
    for (at += *at == ']'; *at && *at != ']'; at++) {
        const char *end = *at == '[' && at[1] && strchr(":.=", at[1])
                              ? strstr(at + 2, (char[]){ at[1], ']', 0 })
                              : NULL;

        at = end ? end + 1 : at;
    }
    return at + (*at == ']');
}

struct survey {
    const char *at;
    bool repeats_empty;
};

static bool branches_may_be_empty(struct survey *survey, bool in_group);

static bool atom_may_be_empty(struct survey *survey, char first)
{
    if (first == '(')
        return branches_may_be_empty(survey, true);
    if (first == '[')
        survey->at = skip_set(survey->at);
    if (first == '\\' && *survey->at)
        return strchr(ESCAPED_ANCHORS, *survey->at++);
    return first == '^' || first == '$';
}

static bool branches_may_be_empty(struct survey *survey, bool in_group)
{
    bool any_branch = false, earlier_atoms = true, last_atom = true;

    while (*survey->at) {
        char next = *survey->at++;

        if (next == ')' && in_group)
            break;
        if (next == '|') {
            any_branch |= earlier_atoms && last_atom;
            earlier_atoms = last_atom = true;
        } else if (strchr("*+?{", next)) {
            survey->repeats_empty |= last_atom && next != '?';
            last_atom |= next == '{' ? strtol(survey->at, NULL, 10) == 0 : next != '+';
            survey->at += next == '{' ? strspn(survey->at, "0123456789,") : 0;
            survey->at += next == '{' && *survey->at == '}';
        } else {
            earlier_atoms &= last_atom;
            last_atom = atom_may_be_empty(survey, next);
        }
    }
    return any_branch || (earlier_atoms && last_atom);
}

/* regcomp() follows every way around such a loop, which for "(a?|b?){40,}" is 2 to the 40th. */
static bool repeats_something(const char *text, struct error *error)
{
    struct survey survey = { .at = text };

    branches_may_be_empty(&survey, false);
    return !survey.repeats_empty ||
           fail_usage(error, "a pattern cannot repeat what may be empty; write '.*a' for '*a', "
                             "and 'a*' for '(a?)+'");
}

regex_t *pattern_compile(const char *text, struct error *error)
{
    if (!affordable(text, error) || !repeats_something(text, error))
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
