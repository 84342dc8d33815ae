/* The containers collector: finds the cgroups that are containers, and keeps their names. */
#include "collectors/container/containers.h"

#include <string.h>

#include "base/text.h"
#include "collectors/net/interfaces.h"

/* A name that comes back within this time is a restart. Kubernetes waits up to five minutes. */
#define RESTART_WINDOW (10 * MINUTE)

/* A cgroup without a name is asked about again when it is this much older: a quarter. */
enum { BACK_OFF = 4 };

#define CONTAINER(text) \
    { \
        .name = "container", .kind = TEXT, .help = (text) \
    }

static const struct metric cgroup_metrics[] = {
    [CONTAINER_NAME] = CONTAINER("The container's name, or else its short id"),
    [CONTAINER_ID] = { .name = "container_id", .kind = TEXT, .help = "The container's full id" },
    [CONTAINER_RUNTIME] = { .name = "runtime", .kind = TEXT, .help = "What runs the container" },
    [CONTAINER_POD] = { .name = "pod",
                        .kind = TEXT,
                        .help = "The Kubernetes namespace and pod that it is, or is in" },
    [CONTAINER_RESTARTS] = { .name = "restarts",
                             .help = "Times that hptop saw the container start again" },
};

static const struct metric traffic_metrics[] = { NET_TRAFFIC_METRICS };
static const struct metric owner_metrics[] = { CONTAINER("The container that has the interface") };

static const struct metric process_metrics[] = {
    [MEMBER_CONTAINER] = CONTAINER("The container that it runs in"),
    [MEMBER_PID] = { .name = "container_pid",
                     .title = "CPID",
                     .unit = IDENTIFIER,
                     .help = "The process id as its container sees it" },
};

static const struct metric thread_metrics[] = {
    { .name = "container_tid",
      .title = "CTID",
      .unit = IDENTIFIER,
      .sum = LEADER,
      .flags = ON_DEMAND,
      .help = "The thread id as its container sees it" },
};

static const struct metric own_metrics[] = {
    [OWN_NAME] = CONTAINER("The container that hptop runs in"),
    [OWN_CGROUP] = { .name = "container_cgroup",
                     .kind = TEXT,
                     .flags = HIDDEN,
                     .help = "That container's cgroup" },
    [OWN_CPU] = { .name = "container_cpu",
                  .kind = COUNTER,
                  .unit = PERCENT,
                  .scale = MICRO,
                  .show = PERCENT_OF_TIME,
                  .help = "That container's CPU time, in percent of one core" },
    [OWN_CPU_LIMIT] = { .name = "cpu_limit",
                        .title = "LIMIT%",
                        .unit = PERCENT,
                        .scale = MILLI,
                        .help = "That container's CPU quota, in percent of one core" },
    [OWN_MEMORY] = { .name = "container_mem",
                     .unit = BYTES,
                     .help = "That container's working set" },
    [OWN_MEMORY_LIMIT] = { .name = "mem_limit",
                           .title = "MEM-LIMIT",
                           .unit = BYTES,
                           .help = "That container's memory limit" },
    { .name = "cpu_limit_used",
      .title = "CPU-USED%",
      .kind = DERIVED,
      .unit = PERCENT,
      .formula = "100 * container_cpu / cpu_limit",
      .help = "That container's CPU time, as a share of its quota" },
    { .name = "mem_limit_used",
      .title = "MEM-USED%",
      .kind = DERIVED,
      .unit = PERCENT,
      .formula = "100 * container_mem / mem_limit",
      .help = "That container's working set, as a share of its limit" },
};

static const struct metric_set sets[] = {
    METRIC_SET(ENTITY_CGROUP, cgroup_metrics),
    METRIC_SET(ENTITY_CGROUP, traffic_metrics),
    METRIC_SET(ENTITY_CGROUP_NET, interface_metrics),
    METRIC_SET(ENTITY_CGROUP_NET, owner_metrics),
    METRIC_SET(ENTITY_PROCESS, process_metrics),
    METRIC_SET(ENTITY_THREAD, thread_metrics),
    METRIC_SET(ENTITY_HOST, own_metrics),
    { 0 },
};

/* The latest container of one name. */
struct run {
    struct key key;
    int64_t ended; /* 0 while it lasts */
    int64_t restarts;
};

static void *containers_open(const struct setup *setup, struct error *error)
{
    if (!setup->layout->hierarchies.count) {
        fail(error, "containers are found by their cgroups, and no hierarchy is mounted");
        return NULL;
    }

    struct containers *containers = NEW(struct containers);
    struct block *blocks[] = { &containers->cgroups,    &containers->traffic,
                               &containers->interfaces, &containers->interface_owners,
                               &containers->processes,  &containers->threads,
                               &containers->own };
    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        *blocks[i] = block_of(setup->frame, &sets[i]);
    containers->host = setup->host;
    containers->interval = setup->interval;
    containers->runtimes = (struct runtimes){ .files.host = setup->host, .layout = setup->layout };
    return containers;
}

const struct container *container_around(const struct containers *containers, const char *path)
{
    size_t length = *path == '/' && containers->by_path.count ? strlen(path) : 0;

    while (length) {
        const struct container *container =
            map_get(&containers->by_path, key_of_bytes(path, length));

        if (container || length == 1)
            return container;
        length = MAX((size_t)((const char *)memrchr(path, '/', length) - path), 1);
    }
    return NULL;
}

static void container_free(struct container *container)
{
    free(container->path);
    free(container->name);
    free(container);
}

/* A container that is gone keeps its name for one more sample, for the tasks that ended with it. */
static void retire_containers(struct containers *containers, int64_t now)
{
    const struct table *table = containers->cgroups.table;
    ARRAY(struct key) ended = { 0 }, forgotten = { 0 };

    MAP_EACH(entry, &containers->by_path) {
        struct container *container = entry->pointer;

        if (container->row == NO_ROW)
            ARRAY_PUSH(&ended, entry->key);
        else if (!table_has(table, container->row))
            container->row = NO_ROW;
    }
    MAP_EACH(entry, &containers->runs) {
        struct run *run = entry->pointer;

        if (!run->ended && table->reshaped && table_find(table, run->key) == NO_ROW)
            run->ended = now;
        if (run->ended && now - run->ended > RESTART_WINDOW)
            ARRAY_PUSH(&forgotten, entry->key);
    }
    ARRAY_EACH(key, &ended) {
        container_free(map_get(&containers->by_path, *key));
        map_remove(&containers->by_path, *key);
    }
    ARRAY_EACH(key, &forgotten) {
        free(map_get(&containers->runs, *key));
        map_remove(&containers->runs, *key);
    }
    ARRAY_FREE(&ended);
    ARRAY_FREE(&forgotten);
}

/* Namesakes that run side by side, as two users' containers may, are no restart. */
static int64_t count_restarts(struct containers *containers, const struct container *container)
{
    const struct table *table = containers->cgroups.table;
    int tasks = table_column(table, "tasks");

    /* What an ended container left in another hierarchy gets a new row, but is old and empty. */
    if (table->lives[container->row] == ROW_ADDED && !cell_number(table, container->row, tasks, -1))
        return 0;

    struct map_entry *entry = map_put(&containers->runs, key_of_text(container->name));
    struct run *run = entry->pointer;
    if (!run) {
        run = entry->pointer = NEW(struct run);
    } else if (!key_equal(run->key, container->key)) {
        uint32_t former = table_find(table, run->key);
        bool over = former == NO_ROW || cell_number(table, former, tasks, -1) == 0;

        run->restarts = over && containers->sampled ? run->restarts + 1 : 0;
    }
    run->key = container->key;
    run->ended = 0;
    return run->restarts;
}

static void adopt(struct containers *containers, uint32_t row, const char *path,
                  const struct identity *identity)
{
    struct table *table = containers->cgroups.table;
    struct map_entry *entry = map_put(&containers->by_path, key_of_text(path));
    struct container *container = entry->pointer;
    int first = containers->cgroups.first;

    if (!container || container->row != row) {
        if (container)
            container_free(container);
        container = entry->pointer = NEW(struct container);
        *container =
            (struct container){ .key = table->keys[row], .row = row, .path = copy_text(path) };
    }
    /* A name outlives the state file, which a runtime may remove before the cgroup. */
    if (container->name && (!*identity->name || strcmp(container->name, identity->name) == 0))
        return;
    free(container->name);
    container->name =
        *identity->name ? copy_text(identity->name) : copy_bytes(identity->id, SHORT_ID_LENGTH);
    containers->renamed = true;
    cell_set_text(table, row, first + CONTAINER_NAME, container->name);
    cell_set_text(table, row, first + CONTAINER_ID, *identity->id ? identity->id : NULL);
    cell_set_text(table, row, first + CONTAINER_RUNTIME, identity->runtime);
    cell_set_text(table, row, first + CONTAINER_POD, *identity->pod ? identity->pod : NULL);
    cell_set(table, row, first + CONTAINER_RESTARTS, count_restarts(containers, container));

    const char *above = cell_text(table, table_owner(table, row), table_column(table, "cgroup"));
    if (*identity->pod && above && is_pod_folder(path_leaf(above)))
        cell_set_text(table, table_owner(table, row), first + CONTAINER_POD, identity->pod);
}

static bool identify(struct containers *containers, const char *path, struct identity *identity)
{
    if (strcmp(path, "/") != 0)
        return runtimes_identify(&containers->runtimes, path, identity);
    if (layout_shows_machine(containers->runtimes.layout, containers->host))
        return false;
    runtimes_identify_top(&containers->runtimes, identity);
    return true;
}

/* Asks at growing intervals until there is a name, and then with all others, to see renames.
 * Kubernetes has none. */
static void inquire(struct containers *containers, uint32_t row, const char *path, int64_t now)
{
    struct inquiry *inquiry = &containers->inquiries.items[row];
    int64_t period = MAX(OLDEST_VALUE - containers->interval, 1);
    int64_t round = now - now % period + period;
    struct identity identity = { 0 };

    if (identify(containers, path, &identity))
        adopt(containers, row, path, &identity);
    if (*identity.pod)
        inquiry->due = INT64_MAX;
    else if (*identity.name)
        inquiry->due = round;
    else
        inquiry->due = MIN(round, now + (now - inquiry->since) / BACK_OFF);
}

/* All new rows are blanked first, as a container also names the row of its pod. */
static void name_cgroups(struct containers *containers, int64_t now)
{
    const struct block *cgroups = &containers->cgroups;
    int path = table_column(cgroups->table, "cgroup");

    while (containers->inquiries.count < cgroups->table->end)
        ARRAY_PUSH(&containers->inquiries, (struct inquiry){ 0 });
    TABLE_EACH(row, cgroups->table) {
        if (cell_state(cgroups->table, row, cgroups->first) != UNREAD)
            continue;
        containers->inquiries.items[row] = (struct inquiry){ .since = now };
        block_set_unknown(cgroups, row, 0, NOT_APPLICABLE);
        block_set_unknown(&containers->traffic, row, NET_DEV, NOT_APPLICABLE);
    }
    TABLE_EACH(row, cgroups->table)
        if (now >= containers->inquiries.items[row].due)
            inquire(containers, row, cell_text(cgroups->table, row, path), now);
    runtimes_forget(&containers->runtimes);
}

static bool containers_sample(void *state, struct sampling *sampling, struct error *error)
{
    struct containers *containers = state;

    if (!containers->cgroups.table->count)
        return fail(error, "containers are found by the cgroups collector, which is off");
    containers->renamed = false;
    retire_containers(containers, sampling->start);
    name_cgroups(containers, sampling->start);
    containers_label_tasks(containers, sampling);
    if (!sampling->deadline)
        containers_read_networks(containers, sampling);
    containers_describe_own(containers);
    containers->sampled = true;
    return true;
}

static void containers_close(void *state)
{
    struct containers *containers = state;

    MAP_EACH(entry, &containers->by_path)
        container_free(entry->pointer);
    MAP_EACH(entry, &containers->runs)
        free(entry->pointer);
    map_free(&containers->by_path);
    map_free(&containers->runs);
    runtimes_free(&containers->runtimes);
    ARRAY_FREE(&containers->inquiries);
    host_forget(containers->host, &containers->own_cgroup);
    free(containers);
}

const struct collector containers_collector = {
    .name = "containers",
    .summary = "Container names from their runtimes' files, and their networks",
    .sets = sets,
    .open = containers_open,
    .sample = containers_sample,
    .close = containers_close,
};
