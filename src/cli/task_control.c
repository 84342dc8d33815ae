#include "cli/task_control.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"
#include "base/pids.h"
#include "base/task_stat.h"

enum { LONGEST_STAT = 4096 };

static bool started_at(int process, const char *path, struct key key)
{
    struct buffer text = { 0 };
    struct task_stat stat;
    bool same = file_read_at(process, path, LONGEST_STAT, &text) == 0 &&
                task_stat_parse(text.data, &stat) &&
                (uint64_t)stat_field(&stat, STAT_START) == key.generation;

    buffer_free(&text);
    return same;
}

int task_open(const struct pick *task, struct error *error)
{
    char *path = format_text("/proc/%d", (int)task->process.id);
    char *thread = format_text("task/%d/stat", (int)task->key.id);
    int process = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    if (process >= 0 &&
        (!started_at(process, "stat", task->process) || !started_at(process, thread, task->key))) {
        close(process);
        process = -1;
    }
    if (process < 0)
        fail(error, "%s has exited", task->name);
    free(path);
    free(thread);
    return process;
}

bool task_signal(const struct pick *task, int number, struct error *error)
{
    int process = task_open(task, error);

    if (process < 0)
        return false;

    /* A descriptor of /proc/PID serves as a pidfd. */
    bool sent = syscall(SYS_pidfd_send_signal, process, number, NULL, 0) == 0 ||
                fail_system(error, errno, "cannot signal %s", task->name);
    close(process);
    return sent;
}

static bool renice_threads(const struct pick *task, struct host *host, int nice,
                           struct error *error)
{
    pid_list threads = { 0 };
    int cause = 0;

    if (!host->own_pids)
        return fail(error, "cannot renice, as /proc belongs to another PID namespace");
    if (task->entity == ENTITY_THREAD)
        ARRAY_PUSH(&threads, (pid_t)task->key.id);
    else
        pids_from_folder(&threads, host_open_folder(host, "/proc/%d/task", (int)task->key.id));
    ARRAY_EACH(tid, &threads)
        if (setpriority(PRIO_PROCESS, (id_t)*tid, nice) != 0 && errno != ESRCH)
            cause = errno;
    ARRAY_FREE(&threads);
    if (cause)
        fail_system(error, cause, "cannot renice %s", task->name);
    return !cause || fail_remedy(error, "that needs CAP_SYS_NICE");
}

bool task_renice(const struct pick *task, int nice, struct error *error)
{
    int process = task_open(task, error);
    struct host *host = process < 0 ? NULL : host_open(error);
    bool good = host && renice_threads(task, host, nice, error);

    host_close(host);
    if (process >= 0)
        close(process);
    return good;
}
