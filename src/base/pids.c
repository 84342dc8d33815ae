#include "base/pids.h"

#include <limits.h>
#include <sys/stat.h>

#include "base/scan.h"

/* The kernel's PROC_PID_INIT_INO. */
#define FIRST_PID_NAMESPACE 0xeffffffcU

bool pids_have(const pid_list *list, pid_t pid)
{
    ARRAY_EACH(listed, list)
        if (*listed == pid)
            return true;
    return false;
}

static void add_number(pid_list *list, const char **text)
{
    int64_t number;

    if (scan_number(text, &number) && number > 0 && number <= INT_MAX)
        ARRAY_PUSH(list, (pid_t)number);
}

bool pids_from_folder(pid_list *list, DIR *folder)
{
    if (!folder)
        return false;
    for (const struct dirent *entry; (entry = readdir(folder));)
        add_number(list, &(const char *){ entry->d_name });
    closedir(folder);
    return true;
}

void pids_from_text(pid_list *list, const char *text)
{
    for (; *text; text += *text != '\0')
        add_number(list, &text);
}

static int compare_pids(const void *a, const void *b)
{
    return COMPARE(*(const pid_t *)a, *(const pid_t *)b);
}

void pids_sort(pid_list *list)
{
    size_t kept = 0;

    ARRAY_SORT(list, compare_pids);
    ARRAY_EACH(pid, list)
        if (!kept || list->items[kept - 1] != *pid)
            list->items[kept++] = *pid;
    list->count = kept;
}

bool pids_have_sorted(const pid_list *list, pid_t pid)
{
    return list->count && bsearch(&pid, list->items, list->count, sizeof pid, compare_pids);
}

pid_t pid_of_thread(struct host *host, pid_t tid)
{
    const char *status = host_read(host, "/proc/%d/status", tid);
    int64_t pid;

    return status && scan_keyed(status, "Tgid", &pid) ? (pid_t)pid : 0;
}

unsigned pid_namespace(void)
{
    struct stat status;

    if (stat("/proc/self/ns/pid", &status) != 0 || status.st_ino == FIRST_PID_NAMESPACE)
        return 0;
    return (unsigned)status.st_ino;
}
