#include "query/scope.h"

#include <string.h>

#include "base/scan.h"
#include "base/text.h"
#include "model/cell.h"
#include "query/attach.h"

/* The kernel cuts the names of user threads to this length. */
enum { COMM_LENGTH = 15 };

struct selection {
    const struct scope *scope;
    const struct table *processes, *threads;
    int process_paths, thread_paths, comm, user, uid;
    struct map parents;     /* by pid, if the scope has an ancestor */
    const char *last_paths; /* neighbours are mostly in one cgroup */
    bool last_within;
};

void scope_copy(struct scope *to, const struct scope *from)
{
    struct scope copy = { .ancestor = from->ancestor };

    replace_text(&copy.cgroup, from->cgroup);
    replace_text(&copy.comm, from->comm);
    replace_text(&copy.user, from->user);
    ARRAY_EACH(pid, &from->pids)
        ARRAY_PUSH(&copy.pids, *pid);
    ARRAY_EACH(tid, &from->tids)
        ARRAY_PUSH(&copy.tids, *tid);
    scope_free(to);
    *to = copy;
}

void scope_free(struct scope *scope)
{
    free(scope->cgroup);
    free(scope->comm);
    free(scope->user);
    ARRAY_FREE(&scope->pids);
    ARRAY_FREE(&scope->tids);
    *scope = (struct scope){ 0 };
}

bool scope_names_tasks(const struct scope *scope)
{
    return scope->pids.count || scope->tids.count || scope->comm || scope->user || scope->ancestor;
}

static bool thread_in_cgroup(struct selection *selection, uint32_t thread, uint32_t process)
{
    const char *paths = cell_text(selection->threads, thread, selection->thread_paths);

    if (!paths)
        paths = cell_text(selection->processes, process, selection->process_paths);
    if (paths != selection->last_paths) {
        selection->last_paths = paths;
        selection->last_within = paths && path_list_within(paths, selection->scope->cgroup);
    }
    return selection->last_within;
}

static bool has_comm(const struct selection *selection, uint32_t thread)
{
    const char *comm = cell_text(selection->threads, thread, selection->comm);
    const char *wanted = selection->scope->comm;

    return comm && (strlen(comm) == COMM_LENGTH ? text_starts_with(wanted, comm)
                                                : strcmp(wanted, comm) == 0);
}

static bool has_user(const struct selection *selection, uint32_t process)
{
    const char *name = cell_text(selection->processes, process, selection->user);
    const char *wanted = selection->scope->user;
    int64_t uid;

    if (name && strcmp(name, wanted) == 0)
        return true;
    return scan_number(&wanted, &uid) && !*wanted &&
           cell_number(selection->processes, process, selection->uid, -1) == uid;
}

static bool leader_has_comm(const struct selection *selection, uint32_t process)
{
    TABLE_EACH_MEMBER(thread, selection->threads, process)
        if (selection->threads->keys[thread].id == selection->processes->keys[process].id)
            return has_comm(selection, thread);
    return false;
}

static bool descends(const struct selection *selection, uint32_t process)
{
    uint64_t pid = selection->processes->keys[process].id;
    const struct map_entry *parent;

    /* The count ends a circle of stale parents. */
    for (size_t steps = 0; steps < selection->parents.count; steps++, pid = parent->number) {
        if (!(parent = map_find(&selection->parents, KEY(pid, 0))))
            return false;
        if (parent->number == (uint64_t)selection->scope->ancestor)
            return true;
    }
    return false;
}

/* Adds the process's threads that are in scope or, if there is any, the process. */
static void select_tasks(struct selection *selection, uint32_t process, enum entity entity,
                         row_list *rows)
{
    const struct scope *scope = selection->scope;
    bool by_id = scope->pids.count || scope->tids.count;
    bool whole = !by_id || pids_have(&scope->pids, (pid_t)selection->processes->keys[process].id);
    bool named = !scope->comm || leader_has_comm(selection, process);

    if ((!whole && !scope->tids.count) || (scope->user && !has_user(selection, process)) ||
        (scope->ancestor && !descends(selection, process)))
        return;
    TABLE_EACH_MEMBER(thread, selection->threads, process) {
        if ((!whole && !pids_have(&scope->tids, (pid_t)selection->threads->keys[thread].id)) ||
            (!named && (entity == ENTITY_PROCESS || !has_comm(selection, thread))) ||
            (scope->cgroup && !thread_in_cgroup(selection, thread, process)))
            continue;
        ARRAY_PUSH(rows, entity == ENTITY_THREAD ? thread : process);
        if (entity == ENTITY_PROCESS)
            return;
    }
}

static void select_all_tasks(const struct scope *scope, const struct frame *frame,
                             enum entity entity, row_list *rows)
{
    const struct table *processes = &frame->tables[ENTITY_PROCESS];
    const struct table *threads = &frame->tables[ENTITY_THREAD];
    struct selection selection = {
        .scope = scope,
        .processes = processes,
        .threads = threads,
        .process_paths = table_column(processes, "cgroup_paths"),
        .thread_paths = table_column(threads, "cgroup_paths"),
        .comm = table_column(threads, "comm"),
        .user = table_column(processes, "user"),
        .uid = table_column(processes, "uid"),
    };
    int ppid = table_column(processes, "ppid");

    if (scope->ancestor)
        TABLE_EACH(process, processes)
            map_put(&selection.parents, KEY(processes->keys[process].id, 0))->number =
                cell_number(processes, process, ppid, 0);
    TABLE_EACH(process, processes)
        select_tasks(&selection, process, entity, rows);
    map_free(&selection.parents);
}

static void select_in_cgroup(const char *top, const struct table *table, row_list *rows)
{
    const struct table *cgroups = &table->frame->tables[ENTITY_CGROUP];
    uint32_t attached = cgroup_row(table->frame, top);
    int path = table_column(cgroups, "cgroup");
    const char *cpus = cell_text(cgroups, attached, table_column(cgroups, "cpuset"));
    struct map interfaces = { 0 };

    TABLE_EACH(row, table) {
        bool within = true;

        if (table->entity == ENTITY_CPU) {
            within = !cpus || !*cpus || scan_list_has(cpus, (int64_t)table->keys[row].id);
        } else if (table->entity == ENTITY_CGROUP_DISK) {
            /* A cgroup's I/O includes that of its descendants. */
            within = table_owner(table, row) == attached;
        } else if (entity_owner(table->entity) == ENTITY_CGROUP) {
            const char *own =
                cell_text(cgroups, table == cgroups ? row : table_owner(table, row), path);

            within = own && path_within(own, top);
        }
        /* A pod's containers share their interfaces, which count once. */
        if (within && table->entity == ENTITY_CGROUP_NET)
            within = !map_put(&interfaces, KEY(table->keys[row].id, 0))->number++;
        if (within)
            ARRAY_PUSH(rows, row);
    }
    map_free(&interfaces);
}

void scope_select(const struct scope *scope, const struct frame *frame, enum entity entity,
                  row_list *rows)
{
    const struct table *table = &frame->tables[entity];
    bool tasks = entity == ENTITY_PROCESS || entity == ENTITY_THREAD;

    rows->count = 0;
    if (tasks && (scope->cgroup || scope_names_tasks(scope))) {
        select_all_tasks(scope, frame, entity, rows);
    } else if (scope->cgroup) {
        select_in_cgroup(scope->cgroup, table, rows);
    } else {
        ARRAY_RESERVE(rows, table->count);
        TABLE_EACH(row, table)
            rows->items[rows->count++] = row;
    }
}
