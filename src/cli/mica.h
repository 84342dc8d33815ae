/* What the parts of `hptop mica` share. */
#pragma once

#include "cli/options.h"

struct mica_settings {
    bool exact, normalize;
    double duty; /* percent */
    int64_t burst, every;
    const char *enter, *name;
};

/* Exists only where instructions can be stepped and decoded. */
bool mica_measure(struct options *options, const struct mica_settings *settings,
                  struct error *error);
