/* Counting over a target: a set of libhptop, opened wherever the target needs it. */
#pragma once

#include "collectors/perf/hotplug.h"
#include "collectors/perf/places.h"
#include "libhptop/set.h"

/* The plan of a list of events, which the caller frees. NULL, as a usage error, if it is bad. */
struct hptop_plan *tally_plan(const char *list, struct error *error);
/* Fails for a bad list, and for one of which no event works here. */
bool tally_check(const char *list, struct error *error);

/*
 * Opens the set's events, stopped, for a target's threads, or for its cgroup or the machine on
 * `cpus`. Whether each event opened is for hptop_set_count() to say.
 */
bool tally_open(struct hptop_set *set, const struct target *target, const cpu_list *cpus,
                struct error *error);
