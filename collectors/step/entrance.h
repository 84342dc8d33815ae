/* The way into a running container: its cgroups, namespaces, root folder, user and environment. */
#pragma once

#include "collectors/target.h"

struct entrance;

/* Opens all that is needed, from the oldest process of a cgroup target. NULL on failure. */
struct entrance *entrance_open(const struct target *container, struct error *error);
void entrance_close(struct entrance *entrance);

/* A PID namespace is entered by birth: call this, fork, and in the child call entrance_pass(). */
bool entrance_prepare(const struct entrance *entrance, struct error *error);
/* The entrance has to stay open until the exec, as it holds the environment. */
bool entrance_pass(const struct entrance *entrance, struct error *error);
