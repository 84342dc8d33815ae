/*
 * The part of each frame that concerns a scope, as a frame of its own: whole processes that have a
 * thread in scope, their cgroups with all ancestors, and everything about the machine as a whole.
 */
#pragma once

#include "query/scope.h"

struct excerpt;

/* The host column that says how a recording was narrowed. */
#define EXCERPT_COLUMN "recorded_scope"

/* Copies what it is given. `cgroup` is a name as -G takes it, or NULL; it is followed. */
struct excerpt *excerpt_create(const struct scope *scope, const char *cgroup);
void excerpt_free(struct excerpt *excerpt);

/* Settle it between updates. */
struct frame *excerpt_frame(const struct excerpt *excerpt);
/* Takes every frame in turn, before that is settled. Fails until the cgroup has been seen once. */
bool excerpt_update(struct excerpt *excerpt, const struct frame *whole, struct error *error);
