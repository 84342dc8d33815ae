/*
 * A container's own interfaces, read through one of its processes. The file is opened afresh each
 * time, as an open one would keep the namespace and its devices alive after the container's end.
 */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "collectors/container/containers.h"
#include "collectors/net/interfaces.h"

enum { LARGEST_TABLE = 1 << 20, DIRECTIONS = 2 };

/*
 * Opens a process's table of interfaces, or gives a negative errno. Each namespace has a file of
 * its own, whose inode any user may see. A snapshot has only the link in ns/ to go by.
 */
static int open_table(struct host *host, const char *process, uint64_t *network)
{
    int descriptor = host_open_path(host, O_RDONLY, "/proc/%s/net/dev", process);
    const char *link = host->snapshots ? host_read_link(host, "/proc/%s/ns/net", process) : NULL;
    struct stat status;

    *network = 0;
    if (descriptor >= 0 && fstat(descriptor, &status) == 0)
        *network = link ? key_of_text(link).id : status.st_ino;
    return descriptor;
}

static int open_table_of(struct host *host, pid_t pid, uint64_t *network)
{
    char *process = format_text("%d", pid);
    int descriptor = open_table(host, process, network);

    free(process);
    return descriptor;
}

static uint64_t machine_network(struct host *host)
{
    uint64_t network;
    int descriptor = open_table(host, "1", &network);

    if (descriptor < 0)
        descriptor = open_table(host, "self", &network);
    if (descriptor >= 0)
        close(descriptor);
    return network;
}

/* The first process is the least likely to have a namespace of its own within the container. */
static int open_through_member(const struct containers *containers, struct container *container)
{
    const struct table *cgroups = containers->cgroups.table;
    uint64_t network = 0;
    int descriptor =
        container->member ? open_table_of(containers->host, container->member, &network) : -ESRCH;
    pid_list members = { 0 };

    if (descriptor >= 0 && network == container->network)
        return descriptor;
    if (descriptor >= 0)
        close(descriptor);
    descriptor = -ESRCH;
    container->member = 0;
    if (cell_number(cgroups, container->row, table_column(cgroups, "tasks"), 1))
        layout_list_tasks(containers->runtimes.layout, containers->host, container->path, false,
                          &members);
    for (size_t i = 0; descriptor < 0 && i < members.count; i++)
        if ((descriptor = open_table_of(containers->host, members.items[i], &network)) >= 0)
            container->member = members.items[i];
    ARRAY_FREE(&members);
    if (network != container->network)
        container->confirmed = 0;
    container->network = network;
    return descriptor;
}

/* The containers of a pod share interfaces. Their rows then have the same `id`. */
static uint32_t store_interface(const struct containers *containers,
                                const struct container *container,
                                const struct interface *interface, int64_t span)
{
    const struct block *owners = &containers->interface_owners;
    struct key key = KEY(hash_bytes(container->network, interface->name, strlen(interface->name)),
                         hash_bytes(0, &container->key, sizeof container->key));
    uint32_t row = table_add(owners->table, key, container->row, ROW_ADDED);

    interface_store(&containers->interfaces, row, interface, span);
    cell_set_text(owners->table, row, owners->first, container->name);
    return row;
}

/* The container's totals leave out what it sends to itself. */
static void store_interfaces(const struct containers *containers, const struct container *container,
                             char *text, int64_t span, struct map *seen)
{
    const struct block *interfaces = &containers->interfaces, *traffic = &containers->traffic;
    uint64_t totals[DIRECTIONS];

    for (int i = 0; i < DIRECTIONS; i++)
        totals[i] = (uint64_t)cell_number(traffic->table, container->row, traffic->first + i, 0);
    for (struct interface interface; interface_parse(&text, &interface);) {
        uint32_t row = store_interface(containers, container, &interface, span);

        map_put(seen, KEY(row, 0));
        for (int i = 0; i < DIRECTIONS && strcmp(interface.name, "lo") != 0; i++)
            totals[i] +=
                (uint64_t)cell_growth(interfaces->table, row, interfaces->first + 1 + i).amount;
    }
    for (int i = 0; i < DIRECTIONS; i++)
        cell_store(traffic->table, container->row, traffic->first + i, (int64_t)totals[i], span);
}

/* KNOWN if `text` now holds the container's table. */
static enum state read_table(const struct containers *containers, struct container *container,
                             uint64_t machine, struct buffer *text)
{
    int descriptor = open_through_member(containers, container);

    if (descriptor < 0)
        return descriptor == -ESRCH ? NOT_APPLICABLE : state_of_errno(-descriptor);

    bool own = container->network != machine || strcmp(container->path, "/") == 0;
    int result = own ? file_read_from_start(descriptor, LARGEST_TABLE, false, text) : 0;
    close(descriptor);
    return !own ? NOT_APPLICABLE : result < 0 ? state_of_errno(-result) : KNOWN;
}

void containers_read_networks(struct containers *containers, struct sampling *sampling)
{
    uint64_t machine = containers->by_path.count ? machine_network(containers->host) : 0;
    struct buffer text = { 0 };
    struct map seen = { 0 };

    MAP_EACH(entry, &containers->by_path) {
        struct container *container = entry->pointer;

        if (container->row == NO_ROW)
            continue;

        enum state state = read_table(containers, container, machine, &text);
        if (state == KNOWN)
            store_interfaces(containers, container, text.data,
                             sampling_span(sampling, &container->confirmed), &seen);
        else
            block_set_unknown(&containers->traffic, container->row, NET_DEV, state);
    }
    table_keep_only(containers->interfaces.table, &seen);
    map_free(&seen);
    buffer_free(&text);
}
