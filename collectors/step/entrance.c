#include "collectors/step/entrance.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <sched.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/scan.h"
#include "base/task_stat.h"
#include "base/text.h"
#include "base/words.h"

enum { LONGEST_ENVIRONMENT = 1 << 20, MOST_CAPABILITIES = 64 };

/* The user namespace is last, as entering it gives up the right to enter the host's others. */
static const char *const namespaces[] = { "pid", "time", "cgroup", "ipc",
                                          "uts", "net",  "mnt",    "user" };
enum { PID_SPACE, USER_SPACE = COUNT_OF(namespaces) - 1 };

struct entrance {
    int spaces[COUNT_OF(namespaces)]; /* negative where hptop is in it already */
    int root, folder;
    ARRAY(int) cgroups; /* their lists of processes */
    int64_t uid, gid;   /* as the container spells them */
    bool no_new_privileges;
    uint64_t capabilities;
    struct buffer environment;
};

static pid_t find_oldest(const struct target *container)
{
    pid_list processes = { 0 };
    int64_t earliest = INT64_MAX;
    struct task_stat stat;
    pid_t oldest = 0;

    target_list_processes(container, &processes);
    ARRAY_EACH(pid, &processes) {
        if (task_stat_parse(host_read(container->host, "/proc/%d/stat", *pid), &stat) &&
            *stat.state != 'Z' && stat_field(&stat, STAT_START) < earliest) {
            earliest = stat_field(&stat, STAT_START);
            oldest = *pid;
        }
    }
    ARRAY_FREE(&processes);
    return oldest;
}

/* -EEXIST if hptop is in it already, or the kernel has no such kind. */
static int open_namespace(const struct host *host, pid_t pid, const char *name)
{
    int theirs = host_open_path(host, O_RDONLY, "/proc/%d/ns/%s", pid, name);
    char *path = format_text("/proc/self/ns/%s", name);
    struct stat own = { 0 }, other;

    if (stat(path, &own) != 0 && errno == ENOENT && theirs < 0) {
        theirs = -EEXIST;
    } else if (theirs >= 0 && fstat(theirs, &other) == 0 && own.st_ino == other.st_ino) {
        close(theirs);
        theirs = -EEXIST;
    }
    free(path);
    return theirs;
}

/* Of the paths that the process has in any hierarchy, this finds the one in this hierarchy. */
static bool open_cgroup(struct entrance *entrance, struct host *host, const char *point,
                        const struct words *paths, pid_t pid, struct error *error)
{
    pid_list members = { 0 };
    int list = 0;

    for (size_t i = 0; list >= 0 && i < paths->count; i++) {
        const char *text = host_read(host, "%s%s/cgroup.procs", point, paths->items[i]);

        members.count = 0;
        pids_from_text(&members, text ? text : "");
        if (!pids_have(&members, pid))
            continue;
        list = host_open_path(host, O_WRONLY, "%s%s/cgroup.procs", point, paths->items[i]);
        if (list >= 0)
            ARRAY_PUSH(&entrance->cgroups, list);
    }
    ARRAY_FREE(&members);
    return list >= 0 || fail_system(error, -list, "cannot join its cgroup under %s", point);
}

/* As hptop spells them, and as the kernel does for the hierarchies that hptop does not read. */
static void list_paths(const struct cgroup_layout *layout, char *text, struct words *paths)
{
    struct membership membership = { 0 };
    char *copy = copy_text(text);

    layout_parse_membership(layout, copy, &membership);
    words_split(paths, buffer_text(&membership.paths), '\n');
    for (const char *line; (line = scan_line(&text));) {
        const char *path = strchr(line, '/');

        if (path && !path_within(path, "/..") && words_find(paths, path) < 0)
            words_add(paths, path);
    }
    membership_free(&membership);
    free(copy);
}

/* Every hierarchy counts: v1 has the rules for devices in one of its own. */
static bool open_cgroups(struct entrance *entrance, const struct target *container, pid_t pid,
                         struct error *error)
{
    char *text = host_read(container->host, "/proc/%d/cgroup", pid);
    struct words paths = { 0 }, points = { 0 };
    bool good = true;

    if (!text)
        return fail_system(error, errno, "cannot read the cgroups of process %d", pid);
    list_paths(container->layout, text, &paths);
    text = host_read(container->host, "/proc/self/mountinfo");
    for (struct mount mount; text && scan_mount(&text, &mount);)
        if (text_starts_with(mount.type, "cgroup"))
            words_add(&points, mount.point);
    ARRAY_EACH(point, &points)
        good = good && open_cgroup(entrance, container->host, *point, &paths, pid, error);
    words_free(&points);
    words_free(&paths);
    return good;
}

/* Turns one of this machine's ids into the container's. */
static bool map_id(struct host *host, pid_t pid, const char *file, int64_t *id, struct error *error)
{
    enum { INSIDE, OUTSIDE, COUNT, FIELDS };
    char *text = host_read(host, "/proc/%d/%s", pid, file);
    int64_t range[FIELDS];

    for (const char *line; text && (line = scan_line(&text));) {
        if (scan_numbers(line, range, FIELDS) == FIELDS && *id >= range[OUTSIDE] &&
            *id - range[OUTSIDE] < range[COUNT]) {
            *id += range[INSIDE] - range[OUTSIDE];
            return true;
        }
    }
    return fail(error, "process %d is not in its own %s, so no command can be run as it", pid,
                file);
}

static bool read_identity(struct entrance *entrance, struct host *host, pid_t pid,
                          struct error *error)
{
    char *path = format_text("/proc/%d/environ", pid);
    int result = file_read_at(AT_FDCWD, path, LONGEST_ENVIRONMENT, &entrance->environment);
    const char *status = host_read(host, "/proc/%d/status", pid);
    const char *bounds = status ? scan_find(status, "CapBnd") : NULL;
    int64_t restricted;

    free(path);
    if (result < 0 || !bounds || !scan_keyed(status, "Uid", &entrance->uid) ||
        !scan_keyed(status, "Gid", &entrance->gid))
        return fail_system(error, result < 0 ? -result : ESRCH, "cannot read process %d", pid);
    entrance->capabilities = strtoull(bounds, NULL, 16);
    entrance->no_new_privileges = scan_keyed(status, "NoNewPrivs", &restricted) && restricted;
    return entrance->spaces[USER_SPACE] < 0 ||
           (map_id(host, pid, "uid_map", &entrance->uid, error) &&
            map_id(host, pid, "gid_map", &entrance->gid, error));
}

static bool open_places(struct entrance *entrance, const struct host *host, pid_t pid,
                        struct error *error)
{
    entrance->root = host_open_path(host, O_PATH, "/proc/%d/root", pid);
    entrance->folder = host_open_path(host, O_PATH, "/proc/%d/cwd", pid);

    int result = MIN(entrance->root, entrance->folder);
    for (size_t i = 0; i < COUNT_OF(namespaces); i++) {
        entrance->spaces[i] = open_namespace(host, pid, namespaces[i]);
        if (entrance->spaces[i] != -EEXIST)
            result = MIN(result, entrance->spaces[i]);
    }
    return result >= 0 || fail_system(error, -result, "cannot look into process %d", pid);
}

struct entrance *entrance_open(const struct target *container, struct error *error)
{
    pid_t pid = find_oldest(container);

    if (!pid) {
        fail(error, "no process runs in %s; start the container first", container->cgroup);
        return NULL;
    }

    struct entrance *entrance = NEW(struct entrance);
    if (open_places(entrance, container->host, pid, error) &&
        read_identity(entrance, container->host, pid, error) &&
        open_cgroups(entrance, container, pid, error))
        return entrance;
    if (error->number == EACCES || error->number == EPERM)
        fail_remedy(error, "entering a container takes root");
    entrance_close(entrance);
    return NULL;
}

static void close_if_open(int descriptor)
{
    if (descriptor >= 0)
        close(descriptor);
}

void entrance_close(struct entrance *entrance)
{
    if (!entrance)
        return;
    for (size_t i = 0; i < COUNT_OF(namespaces); i++)
        close_if_open(entrance->spaces[i]);
    close_if_open(entrance->root);
    close_if_open(entrance->folder);
    ARRAY_EACH(list, &entrance->cgroups)
        close(*list);
    ARRAY_FREE(&entrance->cgroups);
    buffer_free(&entrance->environment);
    free(entrance);
}

static bool enter_namespace(const struct entrance *entrance, size_t index, struct error *error)
{
    return entrance->spaces[index] < 0 || setns(entrance->spaces[index], 0) == 0 ||
           fail_system(error, errno, "cannot enter the container's %s namespace",
                       namespaces[index]);
}

bool entrance_prepare(const struct entrance *entrance, struct error *error)
{
    /* Until its exec the child holds the host's files, which the container must not reach. */
    prctl(PR_SET_DUMPABLE, 0);
    return enter_namespace(entrance, PID_SPACE, error);
}

static bool take_identity(const struct entrance *entrance, struct error *error)
{
    if (entrance->no_new_privileges && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0)
        return fail_system(error, errno, "cannot give up new privileges");
    for (int capability = 0; capability < MOST_CAPABILITIES; capability++)
        if (!(entrance->capabilities >> capability & 1) && prctl(PR_CAPBSET_READ, capability) > 0 &&
            prctl(PR_CAPBSET_DROP, capability) != 0)
            return fail_system(error, errno, "cannot drop capability %d", capability);
    return (setgid(entrance->gid) == 0 && setuid(entrance->uid) == 0) ||
           fail_system(error, errno, "cannot become the container's user");
}

/*
 * The container may trace what runs in it. So the command gets none of the caller's files but the
 * standard three, and no controlling terminal, on which it could type.
 */
static bool leave_caller(struct error *error)
{
    pid_list descriptors = { 0 };
    bool good = pids_from_folder(&descriptors, opendir("/proc/self/fd")) && setsid() >= 0;

    if (!good)
        fail_system(error, errno, "cannot leave the caller's files and terminal");
    ARRAY_EACH(number, &descriptors)
        if (*number > STDERR_FILENO)
            fcntl(*number, F_SETFD, FD_CLOEXEC);
    ARRAY_FREE(&descriptors);
    return good;
}

bool entrance_pass(const struct entrance *entrance, struct error *error)
{
    const struct buffer *environment = &entrance->environment;

    if (!leave_caller(error))
        return false;
    ARRAY_EACH(list, &entrance->cgroups)
        if (write(*list, "0", 1) != 1)
            return fail_system(error, errno, "cannot join the container's cgroup");
    if (setgroups(0, NULL) != 0)
        return fail_system(error, errno, "cannot drop the supplementary groups");
    for (size_t i = PID_SPACE + 1; i < COUNT_OF(namespaces); i++)
        if (!enter_namespace(entrance, i, error))
            return false;
    if (fchdir(entrance->root) != 0 || chroot(".") != 0 || fchdir(entrance->folder) != 0)
        return fail_system(error, errno, "cannot change to the container's root folder");
    clearenv();
    for (size_t at = 0; at < environment->length; at += strlen(environment->data + at) + 1)
        if (strchr(environment->data + at, '='))
            putenv(environment->data + at);
    return take_identity(entrance, error);
}
