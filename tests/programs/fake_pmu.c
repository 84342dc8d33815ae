/*
 * For LD_PRELOAD: stands in for machines that a test cannot have, on the kernel's software events.
 *
 * CPUs that do not exist are mapped onto those that do. Every hardware event counts page faults.
 * The core type numbered 100 + N
 * counts only on CPU N, as the PMUs of a hybrid CPU do, and an event that names no type gets the
 * first.
 */
#include <dlfcn.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { FIRST_CORE_TYPE = 100, REAL_CPUS = 2 };

long syscall(long __sysno, ...)
{
    long (*real)(long, ...) = dlsym(RTLD_NEXT, "syscall");
    struct perf_event_attr attr;
    va_list list;

    va_start(list, __sysno);

    void *first = va_arg(list, void *);
    long rest[5];
    for (int i = 0; i < 5; i++)
        rest[i] = va_arg(list, long);
    va_end(list);
    if (__sysno != SYS_perf_event_open)
        return real(__sysno, first, rest[0], rest[1], rest[2], rest[3], rest[4]);

    int cpu = (int)rest[1];
    attr = *(struct perf_event_attr *)first;
    if (attr.type == PERF_TYPE_HARDWARE) {
        cpu = attr.config >> 32 ? (int)(attr.config >> 32) - FIRST_CORE_TYPE : 0;
        attr.type = PERF_TYPE_SOFTWARE;
        attr.config = PERF_COUNT_SW_PAGE_FAULTS;
    }
    return real(__sysno, &attr, rest[0], cpu < 0 ? cpu : cpu % REAL_CPUS, rest[2], rest[3]);
}
