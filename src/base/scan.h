/* Pure parsers for the shapes of text that the kernel prints. Nothing here allocates. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Skips blanks, reads a decimal with an optional minus sign, and moves *text past it. */
bool scan_number(const char **text, int64_t *number);
/* Reads up to `most` numbers from one line, and returns how many there were. */
size_t scan_numbers(const char *text, int64_t *numbers, size_t most);

/* What follows `key` and its colon or blanks on the line that starts with it, or NULL. */
const char *scan_find(const char *text, const char *key);
bool scan_keyed(const char *text, const char *key, int64_t *number);

/* Cuts the next line out of *text, in place. NULL at the end. */
char *scan_line(char **text);
/* Cuts the next blank-separated word out of *text, in place. NULL at the end. */
char *scan_word(char **text);

/* Takes the next range from a list such as "0-3,8". */
bool scan_range(const char **text, int64_t *first, int64_t *last);
bool scan_list_has(const char *list, int64_t number);

/* One line of a mountinfo file. The texts point into that line. */
struct mount {
    unsigned major, minor;
    const char *root, *point, *type, *source, *options;
};

/* Cuts the next well-formed line out of *text, in place, and undoes its octal escapes. */
bool scan_mount(char **text, struct mount *mount);
