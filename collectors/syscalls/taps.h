/*
 * Perf events over any target, with the news of its tasks. perf binds an event to a cgroup only in
 * the hierarchy of the perf_event controller. For a cgroup that is not there, its processes are
 * tapped one by one, with their children, and the cgroup is watched for those that come and go.
 */
#pragma once

#include "collectors/perf/ring.h"

struct taps;

/* `tag` is what taps_add() was given, or TAG_NEWS for a record that is no sample. */
typedef void tap_handler(void *context, int tag, const struct perf_record *record);

enum { TAG_NEWS = -1 };

/* `size` is the bytes for each CPU. NULL on failure. */
struct taps *taps_create(size_t size, tap_handler *handle, void *context, struct error *error);
void taps_free(struct taps *taps);

/* As perf_rings_add(). */
bool taps_add(struct taps *taps, const struct perf_event_attr *attr, const char *filter,
              const struct target *target, int tag, struct error *error);
/* For enabling, disabling, polling and the count of losses. */
struct perf_rings *taps_rings(const struct taps *taps);

void taps_drain(struct taps *taps, int64_t until);
/* Looks for processes that joined or left the watched cgroups. Drain first. */
void taps_watch(struct taps *taps);
/* A sentence on what may have been missed in a watched cgroup, or NULL. `taps` owns it. */
const char *taps_caveat(struct taps *taps);
