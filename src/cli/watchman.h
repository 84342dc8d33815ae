/* What an unattended recorder does about findings: --on-finding, --exec and --status. */
#pragma once

#include "cli/recorder.h"

/* Zero or NULL means not given. */
struct watch_settings {
    bool on_finding;
    int64_t before, after;
    const char *program, *status;
};

struct watchman;

/* Refuses what could only fail later, when nobody is looking. */
bool watch_settings_check(const struct watch_settings *settings, const struct options *options,
                          struct error *error);

/* Before sampler_start(). All that it is given must outlive it. */
struct watchman *watchman_create(const struct options *options,
                                 const struct watch_settings *settings, struct sampler *sampler,
                                 struct recorder *recorder);
/* Programs that still run are left to finish. */
void watchman_free(struct watchman *watchman);

/* Acts on the samples taken since the last call. */
void watchman_attend(struct watchman *watchman);
/* Records from a while ago, as a finding would make it. */
void watchman_trigger(struct watchman *watchman);
