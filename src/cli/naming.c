#include "cli/naming.h"

#include <pwd.h>
#include <string.h>
#include <unistd.h>

#include "cli/collection.h"
#include "query/attach.h"

/* The collectors that each kind of name needs. */
#define CGROUP_SOURCES "cgroups,containers"
#define TASK_SOURCES "tasks"

static struct collection *look(const char *sources, struct error *error)
{
    struct collection *collection = collection_open(&(struct options){ 0 }, sources, error);

    if (collection)
        collection_sample(collection, NULL);
    return collection;
}

char *name_cgroup(const char *name, struct error *error)
{
    struct collection *collection = look(CGROUP_SOURCES, error);
    struct attachment attachment = { 0 };
    char *path = NULL;

    if (collection && attachment_set(&attachment, collection_frame(collection), name, error))
        path = copy_text(attachment.path);
    attachment_clear(&attachment);
    collection_close(collection);
    return path;
}

static bool check_user(const char *user, struct error *error)
{
    return !user || (*user && !user[strspn(user, "0123456789")]) || getpwnam(user) ||
           fail_usage(error,
                      "unknown user '%.60s'; give a name from the password database, or a uid",
                      user);
}

static bool check_ids(const struct scope *scope, struct host *host, struct error *error)
{
    ARRAY_EACH(pid, &scope->pids) {
        pid_t process = pid_of_thread(host, *pid);

        if (!process)
            return fail(error, "there is no process %d", *pid);
        if (process != *pid)
            return fail_usage(error, "%d is a thread of process %d; use --tid for it", *pid,
                              process);
    }
    ARRAY_EACH(tid, &scope->tids)
        if (!host_has(host, "/proc/%d", *tid))
            return fail(error, "there is no thread %d", *tid);
    return true;
}

bool name_check_tasks(const struct options *options, struct error *error)
{
    if (options->snapshots || !scope_names_tasks(&options->scope))
        return true;

    struct host *host = host_open(error);
    bool good =
        host && check_user(options->scope.user, error) && check_ids(&options->scope, host, error);
    host_close(host);
    return good;
}

/* Whole processes where the process matches, and single threads where only they do. */
static void add_matches(const struct scope *scope, const struct frame *frame, struct target *target)
{
    const struct table *processes = &frame->tables[ENTITY_PROCESS],
                       *threads = &frame->tables[ENTITY_THREAD];
    row_list rows = { 0 };

    if (!scope->tids.count)
        scope_select(scope, frame, ENTITY_PROCESS, &rows);
    ARRAY_EACH(row, &rows)
        if ((pid_t)processes->keys[*row].id != getpid())
            ARRAY_PUSH(&target->pids, (pid_t)processes->keys[*row].id);
    scope_select(scope, frame, ENTITY_THREAD, &rows);
    ARRAY_EACH(row, &rows) {
        pid_t pid = (pid_t)processes->keys[table_owner(threads, *row)].id;

        if (pid != getpid() && !pids_have(&target->pids, pid))
            ARRAY_PUSH(&target->tids, (pid_t)threads->keys[*row].id);
    }
    ARRAY_FREE(&rows);
}

static bool find_tasks(const struct options *options, struct target *target, struct error *error)
{
    struct scope scope = options->scope;

    if (!check_user(scope.user, error) || !check_ids(&scope, target->host, error))
        return false;
    if (!scope.comm && !scope.user && !target->cgroup) {
        ARRAY_EACH(pid, &scope.pids)
            ARRAY_PUSH(&target->pids, *pid);
        ARRAY_EACH(tid, &scope.tids)
            ARRAY_PUSH(&target->tids, *tid);
        pids_sort(&target->pids);
        pids_sort(&target->tids);
        return true;
    }

    struct collection *collection = look(TASK_SOURCES, error);
    if (!collection)
        return false;
    scope.cgroup = target->cgroup;
    add_matches(&scope, collection_frame(collection), target);
    collection_close(collection);
    replace_text(&target->cgroup, NULL);
    return target->pids.count || target->tids.count ||
           fail(error, "no task matches; 'hptop dump -n 1' lists them");
}

bool name_target(const struct options *options, pid_t command, struct target *target,
                 struct error *error)
{
    enum target_kind kind = scope_names_tasks(&options->scope) ? TARGET_TASKS
                            : options->cgroup                  ? TARGET_CGROUP
                            : options->all                     ? TARGET_MACHINE
                                                               : TARGET_COMMAND;

    if (!target_init(target, kind, error))
        return false;
    if (kind == TARGET_COMMAND && !command)
        return fail_usage(error, "nothing to measure; give -p PID, -G NAME, -a or '-- COMMAND'");
    if (kind == TARGET_COMMAND)
        ARRAY_PUSH(&target->pids, command);
    if (options->cgroup && !(target->cgroup = name_cgroup(options->cgroup, error)))
        return false;
    return kind != TARGET_TASKS || find_tasks(options, target, error);
}

bool name_view(const struct options *options, struct query_request *request, struct error *error)
{
    const struct view *view = options->view ? view_find(options->view, error) : &views[VIEW_PROCS];

    *request = (struct query_request){
        .view = view && options->cgroup && view->attached ? view->attached : view,
        .columns = options->columns,
        .sort = options->sort,
        .filter = options->filter,
        .group = options->group,
        .tree = options->tree,
        .attached = options->cgroup != NULL,
    };
    return view;
}
