/* The container collector's state, shared by its files. It adds to the rows of other collectors. */
#pragma once

#include "collectors/container/runtimes.h"
#include "collectors/reading.h"

enum { CONTAINER_NAME, CONTAINER_ID, CONTAINER_RUNTIME, CONTAINER_POD, CONTAINER_RESTARTS };
enum { MEMBER_CONTAINER, MEMBER_PID };
enum {
    OWN_NAME,
    OWN_CGROUP,
    OWN_CPU,
    OWN_CPU_LIMIT,
    OWN_MEMORY,
    OWN_MEMORY_LIMIT,
};

struct container {
    struct key key; /* of its cgroup */
    uint32_t row;   /* NO_ROW for one sample after its end, while its last tasks are reported */
    char *path, *name;

    pid_t member;      /* through which its network is read, or 0 */
    uint64_t network;  /* identifies that process's network namespace */
    int64_t confirmed; /* when that was last read */
};

/* When to look at a cgroup's name again. A runtime writes its files after it makes the cgroup. */
struct inquiry {
    int64_t since, due;
};

struct containers {
    struct host *host;
    struct runtimes runtimes;
    struct block cgroups, traffic, interfaces, interface_owners, processes, threads, own;
    int64_t interval;
    struct map by_path;
    ARRAY(struct inquiry) inquiries; /* by cgroup row */
    struct map runs;                 /* the latest of each name */
    bool renamed;                    /* a container came or changed its name in this sample */
    bool sampled;
    struct kept_file own_cgroup;
};

/* The innermost container that holds a cgroup, or NULL. */
const struct container *container_around(const struct containers *containers, const char *path);

/* Gives processes and threads their container, and their ids as it sees them. */
void containers_label_tasks(const struct containers *containers, const struct sampling *sampling);
void containers_read_networks(struct containers *containers, struct sampling *sampling);
/* Fills the host's row for the container that hptop runs in. */
void containers_describe_own(struct containers *containers);
