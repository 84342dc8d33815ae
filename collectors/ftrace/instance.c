#include "collectors/ftrace/instance.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"

enum { ATTEMPTS = 20 };

void instances_remove_stale(struct tracing *tracing)
{
    int folder = openat(tracing->root, "instances", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *listing = folder < 0 ? NULL : fdopendir(folder);

    if (!listing) {
        if (folder >= 0)
            close(folder);
        return;
    }
    for (const struct dirent *entry; (entry = readdir(listing));)
        if (tracing_name_owner(entry->d_name, '-', '\0'))
            unlinkat(folder, entry->d_name, AT_REMOVEDIR);
    closedir(listing);
}

static void release(struct instance *instance)
{
    if (instance->pin >= 0)
        close(instance->pin);
    if (instance->folder >= 0)
        close(instance->folder);
    if (instance->path)
        unlinkat(instance->tracing->root, instance->path, AT_REMOVEDIR);
    replace_text(&instance->path, NULL);
    instance->pin = instance->folder = -1;
}

/* Returns 0 or an errno. */
static int claim(struct instance *instance)
{
    int root = instance->tracing->root;
    char *name = tracing_private_name('-'), *path = format_text("instances/%s", name);

    free(name);
    if (mkdirat(root, path, S_IRWXU) != 0) {
        int cause = errno;

        free(path);
        return cause;
    }
    instance->path = path;
    instance->folder = openat(root, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (instance->folder >= 0)
        instance->pin = openat(instance->folder, "free_buffer", O_WRONLY | O_CLOEXEC);

    int cause = instance->pin < 0 ? errno : 0;
    if (cause)
        release(instance);
    return cause;
}

struct instance *instance_create(struct tracing *tracing, struct error *error)
{
    struct instance *instance = NEW(struct instance);
    int cause = ENOENT;

    *instance = (struct instance){ .tracing = tracing, .folder = -1, .pin = -1 };
    instances_remove_stale(tracing);
    /* Until it is pinned, another hptop that is starting takes it for a leftover. */
    for (int i = 0; i < ATTEMPTS && (cause == ENOENT || cause == ENODEV || cause == EEXIST); i++)
        cause = claim(instance);
    if (cause)
        tracing_fail(error, cause, "create a trace instance");
    else if (instance_write(instance, "tracing_on", "0", error) &&
             instance_write(instance, "options/disable_on_free", "1", error) &&
             instance_write(instance, "trace_clock", "boot", error))
        return instance;
    instance_remove(instance);
    return NULL;
}

void instance_remove(struct instance *instance)
{
    if (instance)
        release(instance);
    free(instance);
}

bool instance_write(struct instance *instance, const char *file, const char *text,
                    struct error *error)
{
    int cause = tracing_write(instance->folder, file, O_TRUNC, text);

    return !cause || fail_system(error, cause, "cannot write '%.60s' to tracefs's %s", text, file);
}

bool instance_write_event(struct instance *instance, const char *event, const char *file,
                          const char *text, struct error *error)
{
    char *path = tracing_event_path(event, file);
    bool good = path ? instance_write(instance, path, text, error)
                     : fail_usage(error, "'%.100s' is not of the form subsystem:event", event);

    free(path);
    return good;
}
