#include "base/words.h"

#include <ctype.h>
#include <string.h>

#include "base/buffer.h"

enum { LONGEST_NAME = 96 };

void words_add(struct words *words, const char *word)
{
    ARRAY_PUSH(words, copy_text(word));
}

void words_split(struct words *words, const char *text, char separator)
{
    while (*text) {
        const char *next = strchrnul(text, separator), *end = next;

        while (text < end && isspace((unsigned char)*text))
            text++;
        while (end > text && isspace((unsigned char)end[-1]))
            end--;
        if (end > text)
            ARRAY_PUSH(words, copy_bytes(text, end - text));
        text = *next ? next + 1 : next;
    }
}

int words_find(const struct words *words, const char *word)
{
    for (size_t i = 0; i < words->count; i++)
        if (strcasecmp(words->items[i], word) == 0)
            return (int)i;
    return -1;
}

void words_remove(struct words *words, size_t index)
{
    free(words->items[index]);
    words->count--;
    memmove(words->items + index, words->items + index + 1,
            (words->count - index) * sizeof *words->items);
}

static int compare_words(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

void words_sort(struct words *words)
{
    ARRAY_SORT(words, compare_words);
}

char *words_join(const struct words *words, const char *separator)
{
    struct buffer joined = { 0 };

    for (size_t i = 0; i < words->count; i++)
        buffer_printf(&joined, "%s%s", i ? separator : "", words->items[i]);
    return buffer_take(&joined);
}

void words_free(struct words *words)
{
    ARRAY_EACH(word, words)
        free(*word);
    ARRAY_FREE(words);
}

static bool same_letter(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Insertions, deletions, substitutions and swaps of neighbours each count as one edit. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
    unsigned char cost[LONGEST_NAME + 1][LONGEST_NAME + 1];

    for (size_t i = 0; i <= a_length; i++) {
        for (size_t j = 0; j <= b_length; j++) {
            int best = (int)(i + j);

            if (i && j) {
                best = MIN(cost[i - 1][j], cost[i][j - 1]) + 1;
                best = MIN(best, cost[i - 1][j - 1] + !same_letter(a[i - 1], b[j - 1]));
            }
            if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) &&
                same_letter(a[i - 2], b[j - 1]))
                best = MIN(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = (unsigned char)best;
        }
    }
    return cost[a_length][b_length];
}

void nearest_offer(struct nearest *nearest, const char *name)
{
    size_t typed_length = strlen(nearest->typed), name_length = strlen(name);

    if (typed_length > LONGEST_NAME || name_length > LONGEST_NAME)
        return;

    size_t distance = edit_distance(nearest->typed, typed_length, name, name_length);
    bool close = distance <= (typed_length + 2) / 3 ||
                 (typed_length >= 3 && strcasestr(name, nearest->typed));
    if (close && (!nearest->best || distance < nearest->distance)) {
        nearest->best = name;
        nearest->distance = distance;
    }
}

bool fail_unknown(struct error *error, const char *what, const struct nearest *nearest,
                  const char *remedy)
{
    if (nearest->best)
        return fail_usage(error, "unknown %s '%.100s'; did you mean '%s'?", what, nearest->typed,
                          nearest->best);
    return fail_usage(error, "unknown %s '%.100s'; %s", what, nearest->typed, remedy);
}

bool parse_choice(const char *text, const char *const *names, const char *what, int *index,
                  struct error *error)
{
    struct nearest nearest = { .typed = text };
    struct buffer remedy = { 0 };

    for (*index = 0; names[*index]; ++*index)
        if (strcasecmp(names[*index], text) == 0)
            return true;
    for (int i = 0; names[i]; i++) {
        nearest_offer(&nearest, names[i]);
        buffer_printf(&remedy, "%s%s", !i ? "choose " : names[i + 1] ? ", " : " or ", names[i]);
    }
    fail_unknown(error, what, &nearest, buffer_text(&remedy));
    buffer_free(&remedy);
    return false;
}
