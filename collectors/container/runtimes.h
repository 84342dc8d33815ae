/* Names containers from the state files of their runtimes. No daemon is ever asked. */
#pragma once

#include "collectors/cgroup/layout.h"
#include "collectors/container/recognize.h"
#include "collectors/container/state_files.h"

/* What has been read for one round of questions. Zeroed but for the first two is ready. */
struct runtimes {
    struct state_files files;
    const struct cgroup_layout *layout;
    json_t *standalone; /* [runtime, name] by cgroup path; NULL until it is needed */
    struct map homes;   /* by uid; these outlast the round */
};

/* False if the cgroup is no container's. The name is empty if only the id is known. */
bool runtimes_identify(struct runtimes *runtimes, const char *path, struct identity *identity);
/* Names the container whose cgroup is the top of the mounts, from what it shows inside. */
void runtimes_identify_top(struct runtimes *runtimes, struct identity *identity);
/* Ends the round, and frees all that was read. */
void runtimes_forget(struct runtimes *runtimes);
void runtimes_free(struct runtimes *runtimes);

/* A container that runc or crun runs under a name of the user's choice. */
bool standalone_identify(struct runtimes *runtimes, const char *path, struct identity *identity);
