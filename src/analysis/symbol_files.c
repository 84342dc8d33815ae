#include "analysis/symbol_files.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/memory.h"

/* Their files look plain, but reading one can wait, or act on a device. */
static bool is_kernel_interface(int handle)
{
    struct statfs filesystem;

    return fstatfs(handle, &filesystem) != 0 || filesystem.f_type == PROC_SUPER_MAGIC ||
           filesystem.f_type == SYSFS_MAGIC || filesystem.f_type == DEBUGFS_MAGIC ||
           filesystem.f_type == TRACEFS_MAGIC;
}

int untrusted_reopen(int handle, struct stat *status)
{
    char path[32];
    int descriptor = -1;

    if (handle < 0)
        return -1;
    snprintf(path, sizeof path, "/proc/self/fd/%d", handle);
    /* Without O_NONBLOCK, the file's owner could hold this up with a lease. */
    if (fstat(handle, status) == 0 && S_ISREG(status->st_mode) && !is_kernel_interface(handle))
        descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    close(handle);
    return descriptor;
}

/* Where there is no openat2(2), links and ".." are not followed at all. */
static int find_without_links(int root, const char *path)
{
    char *names = copy_text(path), *rest = names;
    int current = openat(root, ".", O_PATH | O_CLOEXEC);

    while (current >= 0 && rest) {
        const char *name = strsep(&rest, "/");
        int parent = current;

        current = strcmp(name, "..") == 0
                      ? -1
                      : openat(parent, *name ? name : ".", O_PATH | O_NOFOLLOW | O_CLOEXEC);
        close(parent);
    }
    free(names);
    return current;
}

int untrusted_open(int root, const char *path, bool follow_last_link, struct stat *status)
{
    struct open_how how = { .flags = O_PATH | O_CLOEXEC | (follow_last_link ? 0 : O_NOFOLLOW),
                            .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS };

    if (root < 0)
        return -1;

    int handle = (int)syscall(SYS_openat2, root, path, &how, sizeof how);
    if (handle < 0 && (errno == ENOSYS || errno == EPERM))
        handle = find_without_links(root, path);
    return untrusted_reopen(handle, status);
}
