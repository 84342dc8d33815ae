/*
 * Containers that runc, crun or containerd's ctr run under plain names. Their cgroups can be
 * anywhere, so the search goes the other way: from each state file to the cgroup that it names.
 */
#include <string.h>

#include "base/scan.h"
#include "base/text.h"
#include "collectors/container/runtimes.h"

enum runtime { RUNC, CRUN, CONTAINERD };

static const char *const runtime_names[] = { "runc", "crun", "containerd" };

/* runc records whole paths, by controller; that of the unified tree has an empty key. */
static const char *runc_cgroup(const struct runtimes *runtimes, const json_t *state)
{
    const json_t *paths = json_object_get(state, "cgroup_paths");
    const char *whole = json_text(paths, "cpuacct");
    const struct hierarchy *hierarchy = layout_find(runtimes->layout, CONTROLLER_CPUACCT);

    if (!whole)
        whole = json_text(paths, "");
    if (!whole || !hierarchy || !path_within(whole, hierarchy->point))
        return NULL;
    return whole + MIN(strlen(hierarchy->point), strlen(whole));
}

static void add_container(struct runtimes *runtimes, const char *folder, const char *name,
                          enum runtime runtime, int64_t owner)
{
    const json_t *state = state_json(&runtimes->files, owner, "%s/%s/%s", folder, name,
                                     runtime == CRUN ? "status" : "state.json");
    const char *cgroup =
        runtime == CRUN ? json_text(state, "cgroup-path") : runc_cgroup(runtimes, state);

    /* A user names only what lies in that user's slice. */
    if (!cgroup || (owner != ANY_OWNER && path_user(cgroup) != owner))
        return;

    char *path = format_text("/%s", cgroup + strspn(cgroup, "/"));
    json_object_set_new_nocheck(runtimes->standalone, path,
                                json_pack("[io]", (int)runtime, json_string_nocheck(name)));
    free(path);
}

/* Those with ids for names belong to an engine, which knows a better name. */
static void add_folder(struct runtimes *runtimes, const char *parent, const char *leaf,
                       enum runtime runtime, int64_t owner)
{
    char *folder = format_text("%s/%s", parent, leaf);
    struct words names = { 0 };

    state_list(&runtimes->files, owner, &names, folder);
    ARRAY_EACH(name, &names)
        if (!is_container_id(*name))
            add_container(runtimes, folder, *name, runtime, owner);
    words_free(&names);
    free(folder);
}

static void index_containers(struct runtimes *runtimes)
{
    struct words spaces = { 0 }, users = { 0 };

    runtimes->standalone = json_object();
    state_list(&runtimes->files, ANY_OWNER, &users, "/run/user");
    ARRAY_EACH(user, &users) {
        char *folder = format_text("/run/user/%s", *user);
        const char *number = *user;
        int64_t uid;

        if (scan_number(&number, &uid) && uid >= 0) {
            add_folder(runtimes, folder, "runc", RUNC, uid);
            add_folder(runtimes, folder, "crun", CRUN, uid);
        }
        free(folder);
    }
    add_folder(runtimes, "/run", "runc", RUNC, ANY_OWNER);
    add_folder(runtimes, "/run", "crun", CRUN, ANY_OWNER);
    state_list(&runtimes->files, ANY_OWNER, &spaces, "/run/containerd/runc");
    ARRAY_EACH(space, &spaces)
        add_folder(runtimes, "/run/containerd/runc", *space, CONTAINERD, ANY_OWNER);
    words_free(&spaces);
    words_free(&users);
}

bool standalone_identify(struct runtimes *runtimes, const char *path, struct identity *identity)
{
    if (!runtimes->standalone)
        index_containers(runtimes);

    const json_t *entry = json_object_get(runtimes->standalone, path);
    if (!entry)
        return false;
    identity->runtime = runtime_names[json_integer_value(json_array_get(entry, 0))];
    name_copy(identity->name, json_string_value(json_array_get(entry, 1)));
    return true;
}
