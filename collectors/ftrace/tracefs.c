#include "collectors/ftrace/tracefs.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <linux/magic.h>
#include <linux/mount.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/quantity.h"
#include "base/scan.h"
#include "base/text.h"
#include "config.h"

#ifdef HAVE_TRACEFS
#include <event-parse.h>
#endif

#define USUAL_PLACE "/sys/kernel/tracing"
#define LONGEST_FILE (4 * MIB)
#define NAME_PREFIX "hptop"

enum { TAG_DIGITS = 12 };

bool tracing_fail(struct error *error, int number, const char *what)
{
    fail_system(error, number, "cannot %s", what);
    if (number == EACCES || number == EPERM)
        return fail_remedy(error, "run as root, or as a user who may write " USUAL_PLACE
                                  " (mounting it takes CAP_SYS_ADMIN)");
    if (number == ENOSYS)
        return fail_remedy(error, "run 'mount -t tracefs tracefs " USUAL_PLACE "'");
    return number == ENODEV && fail_remedy(error, "it needs a kernel with CONFIG_FTRACE");
}

/* These two give a descriptor or a negative errno. */
static int open_mounted(void)
{
    int root = open(USUAL_PLACE, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    struct statfs status;

    if (root < 0)
        return -errno;
    if (fstatfs(root, &status) == 0 && status.f_type == TRACEFS_MAGIC)
        return root;
    close(root);
    return -ENOENT;
}

static int mount_detached(void)
{
    int context = (int)syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC), root = -1;

    if (context < 0)
        return -errno;
    if (syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) == 0)
        root = (int)syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, 0);
    if (root < 0)
        root = -errno;
    close(context);
    return root;
}

struct tracing *tracing_open(struct error *error)
{
    int root = open_mounted();

    if (root == -ENOENT)
        root = mount_detached();
    if (root < 0) {
        tracing_fail(error, -root, "open tracefs");
        return NULL;
    }

    struct tracing *tracing = NEW(struct tracing);
    tracing->root = root;
    return tracing;
}

void tracing_close(struct tracing *tracing)
{
    if (!tracing)
        return;
#ifdef HAVE_TRACEFS
    tep_free(tracing->tep);
#endif
    close(tracing->root);
    buffer_free(&tracing->text);
    free(tracing);
}

char *tracing_read(struct tracing *tracing, const char *format, ...)
{
    struct buffer path = { 0 };
    va_list arguments;

    va_start(arguments, format);
    buffer_vprintf(&path, format, arguments);
    va_end(arguments);

    int result = file_read_at(tracing->root, buffer_text(&path), LONGEST_FILE, &tracing->text);
    buffer_free(&path);
    buffer_add_text(&tracing->text, "");
    errno = -result;
    return result < 0 ? NULL : tracing->text.data;
}

char *tracing_read_event(struct tracing *tracing, const char *name, const char *file,
                         struct error *error)
{
    char *path = tracing_event_path(name, file);
    char *text = path ? tracing_read(tracing, "%s", path) : NULL;
    int cause = path ? errno : ENOENT;

    free(path);
    if (text)
        return text;
    if (cause == ENOENT || cause == ENOTDIR || cause == ENAMETOOLONG) {
        fail(error, "this kernel has no tracepoint %.100s", name);
        error->number = ENOENT;
    } else {
        tracing_fail(error, cause, "read tracefs");
    }
    return NULL;
}

int tracing_write(int folder, const char *file, int how, const char *text)
{
    int descriptor = openat(folder, file, O_WRONLY | O_CLOEXEC | how);

    if (descriptor < 0)
        return errno;

    int cause = -file_write_all(descriptor, text, strlen(text));
    close(descriptor);
    return cause;
}

char *tracing_event_path(const char *name, const char *file)
{
    const char *colon = strchr(name, ':');

    if (!colon || colon == name || !colon[1] || strpbrk(name, "/."))
        return NULL;
    return format_text("events/%.*s/%s/%s", (int)(colon - name), name, colon + 1, file);
}

static bool fail_unknown_event(struct error *error, const char *typed, const struct words *all)
{
    struct nearest nearest = { .typed = typed };

    ARRAY_EACH(name, all)
        nearest_offer(&nearest, *name);
    return fail_unknown(error, "tracepoint", &nearest, "'hptop list events' names them");
}

bool tracing_glob(struct tracing *tracing, const char *pattern, struct words *names,
                  struct error *error)
{
    char *text = tracing_read(tracing, "available_events");
    struct words all = { 0 };
    bool matched = false, fresh = !names->count;

    if (!text)
        return tracing_fail(error, errno, "list the tracepoints");
    words_split(&all, text, '\n');
    words_sort(&all);
    ARRAY_EACH(name, &all) {
        if (fnmatch(pattern, *name, FNM_CASEFOLD) != 0)
            continue;
        matched = true;
        if (fresh || words_find(names, *name) < 0)
            words_add(names, *name);
    }
    if (!matched)
        fail_unknown_event(error, pattern, &all);
    words_free(&all);
    return matched;
}

int tracing_event_id(struct tracing *tracing, const char *name, struct error *error)
{
    const char *text = tracing_read_event(tracing, name, "id", error);
    int64_t id;

    if (text && scan_number(&text, &id))
        return (int)id;
    if (text)
        fail(error, "tracefs gives no id for tracepoint %.100s", name);
    return -1;
}

char *tracing_private_name(char separator)
{
    unsigned long long tag = clock_read(CLOCK_MONOTONIC) & ((INT64_C(1) << 4 * TAG_DIGITS) - 1);

    return format_text(NAME_PREFIX "%c%d%c%0*llx", separator, getpid(), separator, TAG_DIGITS, tag);
}

pid_t tracing_name_owner(const char *name, char separator, char end)
{
    int64_t pid;

    if (!text_starts_with(name, NAME_PREFIX) || name[strlen(NAME_PREFIX)] != separator)
        return 0;
    name += strlen(NAME_PREFIX) + 1;
    if (!scan_number(&name, &pid) || pid <= 0 || pid > INT32_MAX || *name++ != separator)
        return 0;
    return strspn(name, "0123456789abcdef") == TAG_DIGITS && name[TAG_DIGITS] == end ? (pid_t)pid
                                                                                     : 0;
}
