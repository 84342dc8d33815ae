/* Feeds the helper's events to an analyser for each process, and prints what they count. */
#pragma once

#include "cli/mica.h"
#include "collectors/step/stream.h"

struct mica_results;

/* Opens the output. A CSV file is appended to, and refused if it has another header. */
struct mica_results *mica_results_open(const struct options *options,
                                       const struct mica_settings *settings, struct error *error);
/* JSON and CSV rows are written as their processes or intervals end. False if that fails. */
bool mica_results_take(struct mica_results *results, const struct step_event *events, size_t count,
                       struct error *error);
bool mica_results_finish(struct mica_results *results, const struct step_totals *totals,
                         struct error *error);
/* As output_close(). `results` may be NULL. */
bool mica_results_close(struct mica_results *results, bool good, struct error *error);
