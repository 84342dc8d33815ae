/* Lists of words as users type them, and the nearest match for a misspelt one. */
#pragma once

#include "base/error.h"

/* Owns its texts. Zeroed is empty. */
struct words {
    char **items;
    size_t count, capacity;
};

void words_add(struct words *words, const char *word);
/* Adds the parts of `text` between separators, trimmed of spaces; empty parts are dropped. */
void words_split(struct words *words, const char *text, char separator);
/* The index of `word`, in any letter case, or -1. */
int words_find(const struct words *words, const char *word);
void words_remove(struct words *words, size_t index);
/* By their bytes. */
void words_sort(struct words *words);
/* The caller frees the result. */
char *words_join(const struct words *words, const char *separator);
void words_free(struct words *words);

/* Set `typed`, offer each valid name, and `best` is the closest one, or NULL if none is close. */
struct nearest {
    const char *typed, *best;
    size_t distance;
};

void nearest_offer(struct nearest *nearest, const char *name);

/* Fails with "unknown WHAT 'typed'", then the nearest name, or else `remedy`. */
bool fail_unknown(struct error *error, const char *what, const struct nearest *nearest,
                  const char *remedy);

/* Finds `text`, in any letter case, among names that end with NULL. */
bool parse_choice(const char *text, const char *const *names, const char *what, int *index,
                  struct error *error);
