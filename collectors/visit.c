#include "collectors/visit.h"

#include <errno.h>
#include <unistd.h>

#include "base/task_stat.h"
#include "model/value.h"

int visit_list_descriptors(struct host *host, pid_t pid, pid_list *numbers)
{
    /* No pid is 0, so the listing leaves it out. A root may also list what it may not follow. */
    bool has_input = host_read_link(host, "/proc/%d/fd/0", pid);

    if ((!has_input && state_of_errno(errno) == DENIED) ||
        !pids_from_folder(numbers, host_open_folder(host, "/proc/%d/fd", pid)))
        return errno;
    if (has_input)
        ARRAY_PUSH(numbers, 0);
    pids_sort(numbers);
    return 0;
}

bool visit_processes(const struct target *target, visitor *look, void *context,
                     struct visits *visits, struct error *error)
{
    pid_list pids = { 0 };
    struct task_stat stat;
    pid_t refused = 0;
    bool good = true;

    *visits = (struct visits){ 0 };
    target_list_processes(target, &pids);
    ARRAY_EACH(pid, &pids) {
        if (!good || (*pid == getpid() && !pids_have(&target->pids, *pid)) ||
            !task_stat_parse(host_read(target->host, "/proc/%d/stat", *pid), &stat))
            continue;

        int cause = look(context, &(struct visit){ *pid, stat.comm });
        if (state_of_errno(cause) == DENIED) {
            visits->denied++;
            refused = *pid;
        } else if (cause && cause != ENOENT && cause != ESRCH) {
            good = fail_system(error, cause, "cannot look into process %d", *pid);
        }
        visits->made += cause == 0;
    }
    ARRAY_FREE(&pids);
    return good && (visits->made || !visits->denied ||
                    fail(error, "not allowed to look into process %d; run as its user or as root",
                         refused));
}
