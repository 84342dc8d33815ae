/* POSIX extended regular expressions, less those that take the C library forever to compile. */
#pragma once

#include <regex.h>

#include "base/error.h"

regex_t *pattern_compile(const char *text, struct error *error);
bool pattern_matches(const regex_t *pattern, const char *text);
void pattern_free(regex_t *pattern);
