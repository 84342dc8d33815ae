/* Inside a container, /proc describes the machine. These columns describe what hptop may use. */
#include "collectors/container/containers.h"

static const struct container *find_own(struct containers *containers)
{
    struct membership membership = { 0 };
    char *text = containers->by_path.count
                     ? host_reread(containers->host, &containers->own_cgroup, "/proc/self/cgroup")
                     : NULL;

    if (text)
        layout_parse_membership(containers->runtimes.layout, text, &membership);

    const struct container *own = container_around(containers, buffer_text(&membership.cgroup));
    membership_free(&membership);
    return own && own->row != NO_ROW ? own : NULL;
}

static void copy_tightest(const struct block *own, int metric, const struct table *cgroups,
                          uint32_t row, const char *name)
{
    int column = table_column(cgroups, name);
    enum state state = cell_state(cgroups, row, column);
    int64_t tightest = INT64_MAX;

    for (; row != NO_ROW; row = table_owner(cgroups, row))
        tightest = MIN(tightest, cell_number(cgroups, row, column, INT64_MAX));
    if (tightest < INT64_MAX)
        cell_set(own->table, HOST_ROW, own->first + metric, tightest);
    else
        cell_set_unknown(own->table, HOST_ROW, own->first + metric, state);
}

static void copy_cpu(const struct block *own, const struct table *cgroups, uint32_t row)
{
    int column = table_column(cgroups, "cpu");
    enum state state = cell_state(cgroups, row, column);
    bool moved = cell_changed(own->table, HOST_ROW, own->first + OWN_CGROUP);

    if (state != KNOWN)
        cell_set_unknown(own->table, HOST_ROW, own->first + OWN_CPU, state);
    else if (moved || cell_changed(cgroups, row, column))
        cell_store(own->table, HOST_ROW, own->first + OWN_CPU, cell_number(cgroups, row, column, 0),
                   moved ? NEW_BASELINE : cell_growth(cgroups, row, column).span);
}

static void copy_memory(const struct block *own, const struct table *cgroups, uint32_t row)
{
    int column = table_column(cgroups, "mem_inactive_file");
    int64_t charged = cell_number(cgroups, row, table_column(cgroups, "mem_charged"), -1);
    int64_t inactive = cell_number(cgroups, row, column, -1);
    enum state state = cell_state(cgroups, row, column);

    if (charged >= 0 && inactive >= 0)
        cell_set(own->table, HOST_ROW, own->first + OWN_MEMORY, MAX(charged - inactive, 0));
    else
        cell_set_unknown(own->table, HOST_ROW, own->first + OWN_MEMORY,
                         state == KNOWN ? UNREAD : state);
}

void containers_describe_own(struct containers *containers)
{
    const struct container *container = find_own(containers);
    const struct table *cgroups = containers->cgroups.table;
    const struct block *own = &containers->own;

    if (!container) {
        block_set_unknown(own, HOST_ROW, 0, NOT_APPLICABLE);
        return;
    }
    cell_set_text(own->table, HOST_ROW, own->first + OWN_NAME, container->name);
    cell_set_text(own->table, HOST_ROW, own->first + OWN_CGROUP, container->path);
    copy_cpu(own, cgroups, container->row);
    copy_memory(own, cgroups, container->row);
    copy_tightest(own, OWN_CPU_LIMIT, cgroups, container->row, "cpu_quota");
    copy_tightest(own, OWN_MEMORY_LIMIT, cgroups, container->row, "mem_max");
}
