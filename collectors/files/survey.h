/* The regular files that processes map or hold open, and how much of each is in the page cache. */
#pragma once

#include "collectors/visit.h"
#include "model/sheet.h"

struct survey;

/* NULL if no process could be looked into. */
struct survey *survey_take(const struct target *target, struct visits *visits, struct error *error);
void survey_free(struct survey *survey);

/* Adds the columns that survey_put() fills. `changes` are the bytes loaded and evicted. */
void survey_add_columns(struct sheet *sheet, bool changes);
size_t survey_count(const struct survey *survey);
/*
 * Puts one file, counted from the one with the most in the cache. With `before`, the changes since
 * then are included. `brief` shortens a long list of users.
 */
void survey_put(struct sheet *sheet, const struct survey *survey, size_t index,
                const struct survey *before, bool brief);
/* One line of totals, and of why any is unknown. The caller frees it. */
char *survey_summary(const struct survey *survey);
