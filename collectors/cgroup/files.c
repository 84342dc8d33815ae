/* Finds, reads and stores a group's control files, in whichever hierarchy has them. */
#include <errno.h>
#include <string.h>

#include "base/scan.h"
#include "collectors/cgroup/visit.h"

/* v1 spells "no limit" as the largest multiple of the page size. */
#define NO_LIMIT (INT64_C(1) << 62)

static const struct hierarchy *home_of(const struct visit *visit, enum cgroup_file file)
{
    const struct cgroups *cgroups = visit->cgroups;
    const struct hierarchy *home = cgroups->controllers[control_files[file].controller];

    if (file == FILE_THREADS)
        return group_leader(&cgroups->tree, visit->group);
    /* The unified tree accounts CPU time and pressure without any controller. */
    if (!control_files[file].v1 ||
        (file == FILE_CPU_USAGE && !group_is_in(&cgroups->tree, visit->group, home)))
        home = cgroups->unified;
    return group_is_in(&cgroups->tree, visit->group, home) ? home : NULL;
}

static struct kept_file *keeper_of(const struct visit *visit, enum cgroup_file file)
{
    struct kept_file *kept = &visit->group->files[file];
    bool affordable =
        visit->cgroups->tree.host->spare_descriptors > visit->cgroups->others_descriptors;

    return kept->descriptor_plus_one || (affordable && (file < FIRST_QUIET_FILE || visit->active))
               ? kept
               : NULL;
}

char *visit_read(struct visit *visit, enum cgroup_file file)
{
    const struct hierarchy *home = home_of(visit, file);
    struct host *host = visit->cgroups->tree.host;
    struct group *group = visit->group;

    visit->failure = control_files[file].v1 ? CONTROLLER_OFF : UNSUPPORTED;
    visit->unified = home && home->unified;
    if (!home || (!visit->thorough && (group->absent & 1U << file)))
        return NULL;

    const char *name = home->unified ? control_files[file].v2 : control_files[file].v1;
    /* A list of threads comes a page at a time, and v1 remembers it for each descriptor. */
    char *text = file == FILE_THREADS ? host_read(host, "%s%s/%s", home->point, group->path, name)
                                      : host_reread(host, keeper_of(visit, file), "%s%s/%s",
                                                    home->point, group->path, name);
    if (text) {
        group->absent &= ~(1U << file);
    } else if (errno == ENOENT || errno == ENODEV || errno == EOPNOTSUPP) {
        visit->missed |= !(group->absent & 1U << file);
        /* Only a group that is being removed lacks this one. */
        visit->gone |= file == FILE_CPU_USAGE && group->parent && !host->snapshots;
        group->absent |= 1U << file;
    } else {
        visit->failure = state_of_errno(errno);
    }
    return text;
}

static bool find_key(const char *text, const char *keys, bool unified, int64_t *number)
{
    size_t length = strcspn(keys, " ");
    char key[64] = "";

    if (!unified)
        return keys[length] && scan_keyed(text, keys + length + 1, number);
    memcpy(key, keys, MIN(length, sizeof key - 1));
    return scan_keyed(text, key, number);
}

void visit_store_keys(const struct visit *visit, enum cgroup_file file, const char *text)
{
    const struct metric_set *set = visit->cgroups->rows.set;

    for (int i = 0; i < (int)set->count; i++) {
        int64_t number;

        if (set->metrics[i].file != (int)file)
            continue;
        if (text && find_key(text, set->metrics[i].key, visit->unified, &number))
            visit_store(visit, i, number);
        else
            visit_unknown(visit, i, text ? UNSUPPORTED : visit->failure);
    }
}

void visit_store_file(struct visit *visit, enum cgroup_file file, enum cgroup_metric metric)
{
    const char *text = visit_read(visit, file);
    int64_t number;

    if (!text)
        visit_unknown(visit, metric, visit->failure);
    else if (!scan_number(&text, &number))
        visit_unknown(visit, metric, strncmp(text, "max", 3) == 0 ? NOT_APPLICABLE : UNSUPPORTED);
    else if (number < 0 || number >= NO_LIMIT)
        visit_unknown(visit, metric, NOT_APPLICABLE);
    else
        visit_store(visit, metric, number);
}
