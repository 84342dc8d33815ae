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

#include "base/file.h"
#include "base/quantity.h"
#include "base/scan.h"
#include "config.h"

#ifdef HAVE_TRACEFS
#include <event-parse.h>
#endif

#define USUAL_PLACE "/sys/kernel/tracing"
#define LONGEST_FILE (4 * MIB)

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
    char *path = tracing_event_path(name, "id");
    const char *text = path ? tracing_read(tracing, "%s", path) : NULL;
    int cause = path ? errno : ENOENT;
    int64_t id;

    free(path);
    if (text && scan_number(&text, &id))
        return (int)id;
    if (cause == EACCES || cause == EPERM) {
        tracing_fail(error, cause, "read tracefs");
    } else {
        fail(error, "this kernel has no tracepoint %.100s", name);
        error->number = ENOENT;
    }
    return -1;
}
