#include "collectors/visit.h"

#include <errno.h>
#include <unistd.h>

#include "base/task_stat.h"
#include "model/value.h"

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
