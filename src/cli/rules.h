/* The rules for findings: the built-in ones, as the config file or --rules changes them. */
#pragma once

#include "cli/options.h"
#include "query/judge.h"
#include "store/ring.h"

/*
 * `schema` has the columns that rules may use, besides those that hptop declares; it may be NULL.
 * A bad rule is reported with its line. The caller frees the judge.
 */
struct judge *rules_load(const struct options *options, const struct schema *schema,
                         struct error *error);

/* Judges a recording by --rules, into a ring of frames that hold only findings. The caller frees
 * it. */
struct ring *rules_rejudge(const struct options *options, const char *path, struct error *error);
