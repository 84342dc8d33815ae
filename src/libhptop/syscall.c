#include "syscall.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { SYS_ADMIN_BIT = 21, PERFMON_BIT = 38 };

int hptop_open_event(const struct perf_event_attr *attr, struct hptop_place place, int leader)
{
    struct perf_event_attr sized = *attr;
    unsigned long flags = PERF_FLAG_FD_CLOEXEC | (place.cgroup ? PERF_FLAG_PID_CGROUP : 0);

    sized.size = sizeof sized;

    long descriptor = syscall(SYS_perf_event_open, &sized, place.pid, place.cpu, leader, flags);
    return descriptor < 0 ? -errno : (int)descriptor;
}

bool hptop_read_text(char *text, size_t size, const char *format, ...)
{
    char path[PATH_MAX];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(path, sizeof path, format, arguments);
    va_end(arguments);

    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return false;

    ssize_t length = read(descriptor, text, size - 1);
    int cause = errno;
    close(descriptor);
    errno = cause;
    if (length < 0)
        return false;
    text[length - (length && text[length - 1] == '\n')] = '\0';
    return true;
}

/* Capabilities held in another user namespace mean nothing to perf events. */
static bool has_any(unsigned long long capabilities)
{
    char text[4096];

    if (hptop_read_text(text, sizeof text, "/proc/self/uid_map") && !strstr(text, "4294967295"))
        return false;

    const char *line =
        hptop_read_text(text, sizeof text, "/proc/self/status") ? strstr(text, "CapEff:") : NULL;
    return line && strtoull(line + strlen("CapEff:"), NULL, 16) & capabilities;
}

static void explain_denial(const struct perf_event_attr *attr, struct hptop_place place, char *text,
                           size_t size)
{
    bool wide = place.cgroup || place.pid == -1;
    bool raw = attr->type == PERF_TYPE_TRACEPOINT && attr->sample_type & PERF_SAMPLE_RAW;
    long needed = raw ? -1 : wide ? 0 : attr->exclude_kernel ? 2 : 1;
    char setting[32];
    long level = hptop_read_text(setting, sizeof setting, "/proc/sys/kernel/perf_event_paranoid")
                     ? strtol(setting, NULL, 10)
                     : LONG_MIN;

    /* Debian's kernels have levels above 2, which CAP_PERFMON does not override. */
    if (level > 2 && !has_any(1ULL << SYS_ADMIN_BIT))
        snprintf(text, size,
                 "denied, as kernel.perf_event_paranoid is %ld; set it to %ld, or run with "
                 "CAP_SYS_ADMIN, as CAP_PERFMON is then not enough",
                 level, needed);
    else if (has_any(1ULL << SYS_ADMIN_BIT | 1ULL << PERFMON_BIT))
        snprintf(text, size,
                 "denied in spite of CAP_PERFMON; a seccomp filter, a security module or "
                 "lockdown forbids it, or the task takes CAP_SYS_PTRACE");
    else if (level > needed)
        snprintf(text, size,
                 "denied, as kernel.perf_event_paranoid is %ld; set it to %ld, or run with "
                 "CAP_PERFMON",
                 level, needed);
    else if (!wide && place.pid > 0)
        snprintf(text, size,
                 "denied access to task %d; run as its user, or with CAP_PERFMON or CAP_SYS_PTRACE",
                 place.pid);
    else
        snprintf(text, size,
                 "denied; run with CAP_PERFMON, and under no seccomp filter that forbids "
                 "perf_event_open");
}

static bool opens_here(struct perf_event_attr attr)
{
    attr.disabled = attr.exclude_kernel = attr.exclude_hv = 1;

    int descriptor = hptop_open_event(&attr, (struct hptop_place){ .cpu = -1 }, -1);
    if (descriptor >= 0)
        close(descriptor);
    return descriptor >= 0;
}

/* One errno stands for a missing PMU, a missing event and a missing cgroup controller. */
static const char *explain_absence(const struct perf_event_attr *attr, struct hptop_place place)
{
    if (place.cgroup && opens_here(*attr))
        return "the cgroup is gone, or its perf_event controller is not active; on cgroup v2, "
               "enable any controller in the root's cgroup.subtree_control";
    if (attr->type == PERF_TYPE_SOFTWARE || attr->type == PERF_TYPE_TRACEPOINT)
        return "not supported by this kernel";
    if (opens_here((struct perf_event_attr){ .config = PERF_COUNT_HW_CPU_CYCLES }))
        return "not supported by this CPU's PMU";
    return "not supported: this machine has no PMU, as is usual in virtual machines";
}

void hptop_explain(const struct perf_event_attr *attr, struct hptop_place place, int number,
                   char *text, size_t size)
{
    char words[128];
    const char *cause = strerror_r(number, words, sizeof words);
    struct rlimit limit;

    if (number == EACCES || number == EPERM)
        explain_denial(attr, place, text, size);
    else if (number == ENOENT || number == EOPNOTSUPP || number == ENODEV)
        snprintf(text, size, "%s", explain_absence(attr, place));
    else if (number == EMFILE && getrlimit(RLIMIT_NOFILE, &limit) == 0)
        snprintf(text, size, "%s; the limit is %llu, so raise 'ulimit -n' or count fewer events",
                 cause, (unsigned long long)limit.rlim_cur);
    else if (number == ENOSYS)
        snprintf(text, size, "not supported: this kernel was built without CONFIG_PERF_EVENTS");
    else if (number == ESRCH)
        snprintf(text, size, "task %d has exited", place.pid);
    else if (number == EBUSY)
        snprintf(text, size, "another program has the PMU to itself");
    else
        snprintf(text, size, "the kernel refuses it: %s", cause);
}
