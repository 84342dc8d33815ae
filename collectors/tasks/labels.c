/* What comes from procfs whichever source lists the tasks: cgroups, command lines and memory. */
#include <errno.h>
#include <string.h>

#include "base/scan.h"
#include "collectors/tasks/tasks.h"

#define CMDLINE_PATIENCE (250 * MILLISECOND)
#define GLANCE_PATIENCE (10 * MILLISECOND)

void tasks_read_cgroup(struct tasks *tasks, uint32_t process, pid_t tid)
{
    struct table *table = tasks->processes.table;
    int first = tasks->processes.first;
    char *text = host_reread(tasks->host, NULL, "/proc/%d/cgroup", tid);
    enum state reason = text ? NOT_APPLICABLE : state_of_errno(errno);

    if (text)
        layout_parse_membership(tasks->layout, text, &tasks->membership);
    if (text && tasks->membership.cgroup.length) {
        cell_set_text(table, process, first + TASK_CGROUP, tasks->membership.cgroup.data);
        cell_set_text(table, process, first + TASK_CGROUP_PATHS,
                      buffer_text(&tasks->membership.paths));
    } else if (text || !cell_text(table, process, first + TASK_CGROUP)) {
        cell_set_unknown(table, process, first + TASK_CGROUP, reason);
        cell_set_unknown(table, process, first + TASK_CGROUP_PATHS, reason);
    }
}

/* A thread has a cgroup of its own only where it differs from its process's. */
void tasks_read_thread_cgroup(struct tasks *tasks, uint32_t thread)
{
    struct table *table = tasks->threads.table;
    const struct block *processes = &tasks->processes;
    int first = tasks->threads.first;
    uint32_t process = table_owner(table, thread);
    int pid = (int)processes->table->keys[process].id, tid = (int)table->keys[thread].id;
    const char *shared = cell_text(processes->table, process, processes->first + TASK_CGROUP_PATHS);
    char *text = tid == pid || !shared
                     ? NULL
                     : host_reread(tasks->host, NULL, "/proc/%d/task/%d/cgroup", pid, tid);

    if (text)
        layout_parse_membership(tasks->layout, text, &tasks->membership);
    if (text && strcmp(buffer_text(&tasks->membership.paths), shared) != 0) {
        cell_set_text(table, thread, first + TASK_CGROUP, buffer_text(&tasks->membership.cgroup));
        cell_set_text(table, thread, first + TASK_CGROUP_PATHS,
                      buffer_text(&tasks->membership.paths));
    } else {
        cell_set_unknown(table, thread, first + TASK_CGROUP, UNREAD);
        cell_set_unknown(table, thread, first + TASK_CGROUP_PATHS, UNREAD);
    }
}

void tasks_request_cmdline(struct tasks *tasks, uint32_t process, pid_t tid)
{
    struct table *table = tasks->processes.table;
    int column = tasks->processes.first + PROCESS_CMDLINE;

    if (cell_state(table, process, column) == UNREAD)
        cell_set_unknown(table, process, column, READ_BLOCKED);
    errands_add(tasks->cmdlines, table->keys[process], "/proc/%d/cmdline", tid);
}

void tasks_join_arguments(struct buffer *arguments)
{
    while (arguments->length && arguments->data[arguments->length - 1] == '\0')
        arguments->length--;
    for (size_t i = 0; i < arguments->length; i++)
        if (arguments->data[i] == '\0')
            arguments->data[i] = ' ';
}

static void store_cmdline(void *context, struct key key, int result, struct buffer *content)
{
    struct tasks *tasks = context;
    struct table *table = tasks->processes.table;
    uint32_t row = table_find(table, key);
    int column = tasks->processes.first + PROCESS_CMDLINE;

    tasks_join_arguments(content);
    /* A process that is ending has no command line any more, and keeps the one that it had. */
    if (result == 0 && (content->length || !cell_text(table, row, column)))
        cell_set_bytes(table, row, column, buffer_text(content), content->length);
    else if (!cell_text(table, row, column))
        cell_set_unknown(table, row, column, result == -ENOENT ? UNREAD : state_of_errno(-result));
}

void tasks_collect_cmdlines(struct tasks *tasks)
{
    int64_t patience = tasks->sampling->previous ? tasks->interval / 4 : SECOND;

    if (tasks->sampling->deadline)
        patience = GLANCE_PATIENCE;
    errands_collect(tasks->cmdlines, MIN(CMDLINE_PATIENCE, patience), store_cmdline, tasks);
}

void tasks_store_user(struct tasks *tasks, uint32_t process, uid_t uid)
{
    const struct block *block = &tasks->processes;

    if (cell_number(block->table, process, block->first + PROCESS_UID, -1) == uid)
        return;
    cell_set(block->table, process, block->first + PROCESS_UID, uid);
    cell_set_text(block->table, process, block->first + PROCESS_USER,
                  users_name(&tasks->users, uid));
}

void tasks_store_status(struct tasks *tasks, uint32_t process, const char *text)
{
    static const char no_memory[] = "VmRSS 0\nVmSize 0\nRssFile 0\nRssShmem 0\nVmExe 0\nVmSwap 0\n";
    const char *users = text ? scan_find(text, "Uid") : NULL;
    int64_t ids[2];

    /* Kernel threads and zombies have no address space. */
    block_read_keys(&tasks->processes, process, TASK_MEMORY,
                    !text || scan_find(text, "VmSize") ? text : no_memory, NEW_BASELINE);
    if (users && scan_numbers(users, ids, COUNT_OF(ids)) == COUNT_OF(ids))
        tasks_store_user(tasks, process, (uid_t)ids[1]);
}
