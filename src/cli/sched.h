/* What the files of `hptop sched` share. */
#pragma once

#include "analysis/sched.h"
#include "cli/options.h"

/* The events behind the tables that need no --track. */
enum {
    SCHED_FEATURES = FEATURES_STATES | FEATURE_EXITS | FEATURE_NAMES | FEATURE_IRQS |
                     FEATURE_DISKS | FEATURE_NOTICES,
};

struct sched_settings {
    unsigned tracked, tables;
    int64_t buffer, top;
    const char *save;
    bool per_process;
};

/* Traces the target for as long as the options say. `stream` is opened once nothing can refuse. */
bool sched_trace(struct options *options, const struct sched_settings *settings,
                 struct sched *analysis, FILE **stream, struct error *error);
