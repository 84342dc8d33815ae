/* Labels tasks with their containers, whichever collector made their rows. */
#include <errno.h>

#include "base/scan.h"
#include "collectors/container/containers.h"

enum { DEEPEST_PID_NAMESPACE = 33 };

/* The last number of NSpid is the task's id in its own namespace. */
static void read_inner_id(struct host *host, struct table *table, uint32_t row, int column)
{
    const char *status = host_read(host, "/proc/%d/status", (int)table->keys[row].id);
    enum state reason = !status && state_of_errno(errno) == DENIED ? DENIED : UNSUPPORTED;
    const char *line = status ? scan_find(status, "NSpid") : NULL;
    int64_t ids[DEEPEST_PID_NAMESPACE];
    size_t count = line ? scan_numbers(line, ids, COUNT_OF(ids)) : 0;

    if (count)
        cell_set(table, row, column, ids[count - 1]);
    else
        cell_set_unknown(table, row, column, reason);
}

static void label_process(const struct containers *containers, uint32_t row, int cgroup_column)
{
    const struct block *processes = &containers->processes, *threads = &containers->threads;
    const char *path = cell_text(processes->table, row, cgroup_column);
    const struct container *container = path ? container_around(containers, path) : NULL;
    int name = processes->first + MEMBER_CONTAINER, pid = processes->first + MEMBER_PID;
    bool was_inside = cell_state(processes->table, row, name) == KNOWN;

    if (!container) {
        enum state reason = !path          ? cell_state(processes->table, row, cgroup_column)
                            : *path == '/' ? NOT_APPLICABLE
                                           : UNSUPPORTED;

        cell_set_unknown(processes->table, row, name, reason);
        cell_set_unknown(processes->table, row, pid, reason);
    } else {
        cell_set_text(processes->table, row, name, container->name);
        if (!was_inside)
            cell_set_unknown(processes->table, row, pid, UNREAD);
    }
    if (was_inside != (container != NULL))
        TABLE_EACH_MEMBER(thread, threads->table, row)
            cell_set_unknown(threads->table, thread, threads->first, UNREAD);
}

/* A thread's id costs a read, so it waits until it is asked for, or is in sight. */
static void label_threads(const struct containers *containers, const struct focus *focus)
{
    const struct block *processes = &containers->processes, *threads = &containers->threads;
    bool all_wanted = focus_wants(focus, threads->set->metrics[0].name);

    TABLE_EACH(row, threads->table) {
        if (cell_state(threads->table, row, threads->first) != UNREAD)
            continue;

        uint32_t process = table_owner(threads->table, row);
        int column = processes->first + MEMBER_PID;
        enum state state = cell_state(processes->table, process, column);
        struct key key = threads->table->keys[row];

        if (state != KNOWN)
            cell_set_unknown(threads->table, row, threads->first, state);
        else if (key.id == processes->table->keys[process].id)
            cell_set(threads->table, row, threads->first,
                     cell_number(processes->table, process, column, 0));
        else if (all_wanted || focus_has(focus, ENTITY_THREAD, key))
            read_inner_id(containers->host, threads->table, row, threads->first);
    }
}

void containers_label_tasks(const struct containers *containers, const struct sampling *sampling)
{
    const struct block *processes = &containers->processes;
    struct table *table = processes->table;
    int cgroup = table_column(table, "cgroup"), pid = processes->first + MEMBER_PID;

    TABLE_EACH(row, table) {
        if (containers->renamed || cell_changed(table, row, cgroup) ||
            cell_state(table, row, processes->first + MEMBER_CONTAINER) == UNREAD)
            label_process(containers, row, cgroup);
        if (!sampling->deadline && cell_state(table, row, pid) == UNREAD &&
            cell_state(table, row, processes->first + MEMBER_CONTAINER) == KNOWN)
            read_inner_id(containers->host, table, row, pid);
    }
    label_threads(containers, sampling->focus);
}
