/* The one way from -G, -p, --tid, --comm, -u, -a and a command to what gets measured. */
#pragma once

#include "cli/options.h"
#include "collectors/target.h"
#include "query/query.h"

/* The path of the cgroup that -G would mean by `name`, now. The caller frees it. */
char *name_cgroup(const char *name, struct error *error);

/*
 * `command` is the waiting process of run_prepare(), or 0; beside any other target it only sets the
 * duration. Free the target whether or not this succeeds.
 */
bool name_target(const struct options *options, pid_t command, struct target *target,
                 struct error *error);

/* Fails for a -u, -p or --tid that this machine does not know. */
bool name_check_tasks(const struct options *options, struct error *error);

/* The view options as a request; under -G, the view that takes the named one's place. */
bool name_view(const struct options *options, struct query_request *request, struct error *error);
