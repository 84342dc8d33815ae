#include "tracepoints.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <linux/mount.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "syscall.h"

enum { FOLDER = O_RDONLY | O_DIRECTORY | O_CLOEXEC };

/* A mount that is attached nowhere, and goes with its last descriptor. */
static int open_detached(void)
{
    int context = (int)syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC), top = -1, events = -1;

    if (context >= 0 && syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) == 0)
        top = (int)syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, 0);
    if (top >= 0)
        events = openat(top, "events", FOLDER);

    int cause = errno == ENOENT ? ENODEV : errno;
    if (top >= 0)
        close(top);
    if (context >= 0)
        close(context);
    return events >= 0 ? events : -cause;
}

static int open_events(void)
{
    int events = open("/sys/kernel/tracing/events", FOLDER);

    return events >= 0 ? events : open_detached();
}

int hptop_tracepoint_id(const char *name, uint64_t *id)
{
    const char *colon = strchr(name, ':');
    char text[32];

    if (!colon || strpbrk(name, "/."))
        return ENOENT;

    int events = open_events();
    if (events < 0)
        return -events;

    int cause = hptop_read_text(text, sizeof text, "/proc/thread-self/fd/%d/%.*s/%s/id", events,
                                (int)(colon - name), name, colon + 1)
                    ? 0
                    : errno;
    close(events);
    if (!cause)
        *id = strtoull(text, NULL, 10);
    return cause == ENOTDIR ? ENOENT : cause;
}

static int is_folder(const struct dirent *entry)
{
    return entry->d_type == DT_DIR && entry->d_name[0] != '.';
}

static int by_name(const struct dirent **a, const struct dirent **b)
{
    return strcmp((*a)->d_name, (*b)->d_name);
}

static void visit_subsystem(int events, const char *subsystem, const char *pattern,
                            hptop_name_visitor *visit, void *context)
{
    struct dirent **entries = NULL;
    int count = scandirat(events, subsystem, &entries, is_folder, by_name);
    char name[2 * sizeof entries[0]->d_name];

    for (int i = 0; i < count; i++) {
        snprintf(name, sizeof name, "%s:%s", subsystem, entries[i]->d_name);
        if (fnmatch(pattern, name, 0) == 0)
            visit(context, name, "");
        free(entries[i]);
    }
    free(entries);
}

int hptop_tracepoint_each(const char *pattern, hptop_name_visitor *visit, void *context)
{
    struct dirent **entries = NULL;
    int events = open_events();

    if (events < 0)
        return -events;

    int count = scandirat(events, ".", &entries, is_folder, by_name), cause = count < 0 ? errno : 0;
    for (int i = 0; i < count; i++) {
        /* These are the tracers' own record formats, which cannot be counted. */
        if (strcmp(entries[i]->d_name, "ftrace") != 0)
            visit_subsystem(events, entries[i]->d_name, pattern, visit, context);
        free(entries[i]);
    }
    free(entries);
    close(events);
    return cause;
}
