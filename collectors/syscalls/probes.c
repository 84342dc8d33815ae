#include "collectors/syscalls/probes.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "base/scan.h"
#include "collectors/syscalls/function.h"

#define DEFINITIONS "dynamic_events"

/* Returns 0 or an errno. Without O_APPEND the file would drop everybody's probes. */
static int instruct(const struct tracing *tracing, const char *line)
{
    return tracing_write(tracing->root, DEFINITIONS, O_APPEND, line);
}

/* `separator` is where the group ends in `name`. */
static void undefine(const struct tracing *tracing, const char *name, char separator)
{
    const char *end = strchr(name, separator);
    char *line = format_text("-:%.*s/%s\n", (int)(end - name), name, end + 1);

    instruct(tracing, line);
    free(line);
}

static bool is_stale(const char *name)
{
    pid_t owner = tracing_name_owner(name, '_', '/');

    return owner && kill(owner, 0) != 0 && errno == ESRCH;
}

/* The kernel keeps a probe that is in use, so those of other PID namespaces are safe too. */
void probes_remove_stale(struct tracing *tracing)
{
    char *text = tracing_read(tracing, DEFINITIONS);

    for (char *line; text && (line = scan_line(&text));) {
        const char *word = scan_word(&line), *colon = word ? strchr(word, ':') : NULL;

        if (colon && is_stale(colon + 1))
            undefine(tracing, colon + 1, '/');
    }
}

static int define_pair(struct probes *probes, const char *place)
{
    char *group = tracing_private_name('_');
    int cause = 0;

    for (int leaving = 0; leaving < 2 && !cause; leaving++) {
        const char *event = leaving ? "return" : "entry";
        char *line = format_text("%c:%s/%s %s%s\n", leaving ? 'r' : 'p', group, event, place,
                                 leaving ? " result=$retval:s64" : "");

        if (!(cause = instruct(probes->tracing, line)))
            ARRAY_PUSH(&probes->defined, format_text("%s:%s", group, event));
        free(line);
    }
    free(group);
    return cause;
}

static bool define_in_kernel(struct probes *probes, const char *function, struct error *error)
{
    if (!function_is_plain(function))
        return fail_usage(error, "'%.100s' is neither FILE:FUNCTION nor a kernel function",
                          function);
    if (faccessat(probes->tracing->root, "kprobe_events", F_OK, 0) != 0 && errno == ENOENT)
        return fail(error, "cannot probe %s: it needs a kernel with CONFIG_KPROBE_EVENTS",
                    function);

    int cause = define_pair(probes, function);
    if (cause == ENOENT || cause == EINVAL || cause == EADDRNOTAVAIL)
        return fail(error, "the kernel has no function %s that can be probed; see /proc/kallsyms",
                    function);
    return !cause || tracing_fail(error, cause, "define a kernel probe");
}

static bool define_in_file(struct probes *probes, const char *path, const char *function,
                           struct error *error)
{
    int file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC), cause = 0;
    uint64_t offset;

    if (file < 0)
        return fail_system(error, errno, "cannot open %.200s", path);

    bool good =
        function_offset(file, function, &offset, error) || fail_within(error, "%.200s", path);
    if (good) {
        /* By descriptor, as a definition cannot hold a path with spaces. */
        char *place = format_text("/proc/self/fd/%d:%#llx", file, (unsigned long long)offset);

        cause = define_pair(probes, place);
        free(place);
    }
    close(file);
    if (cause == ENOENT || cause == EINVAL)
        return fail(error, "cannot probe %.200s: it needs a kernel with CONFIG_UPROBE_EVENTS",
                    path);
    return good && (!cause || tracing_fail(error, cause, "define a probe"));
}

bool probes_define(struct probes *probes, const char *function, struct error *error)
{
    const char *colon = strrchr(function, ':');

    if (!colon)
        return define_in_kernel(probes, function, error);

    char *path = copy_bytes(function, colon - function);
    bool good = define_in_file(probes, path, colon + 1, error);
    free(path);
    return good;
}

void probes_remove(struct probes *probes)
{
    ARRAY_EACH(name, &probes->defined)
        undefine(probes->tracing, *name, ':');
    words_free(&probes->defined);
}
