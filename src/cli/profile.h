/* What `hptop profile` and the screen's flame graph share: saving a profile, and showing it. */
#pragma once

#include "cli/options.h"
#include "export/profile.h"

/*
 * Writes to the file of -o, or to standard output. In the gperftools format, each process but the
 * heaviest gets a file of its own beside that one, and *others says how many did.
 */
bool profile_save(const struct options *options, const struct profile *profile,
                  enum profile_format format, size_t *others, struct error *error);

/* Opens the profile in pprof, and waits for that to end, or else in a browser. */
bool profile_show(const struct options *options, const struct profile *profile,
                  struct error *error);
