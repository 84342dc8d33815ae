#include "collectors/container/runtimes.h"

#include <pwd.h>
#include <string.h>
#include <unistd.h>

#include "base/scan.h"
#include "base/text.h"

/* One container's search through the files of root's runtimes, or of one user's. */
struct search {
    struct state_files *files;
    struct identity *identity;
    int64_t owner;
    const char *home; /* NULL for root's */
};

static bool found(const struct search *search, const char *runtime, const char *name)
{
    if (!name || !*name)
        return false;
    search->identity->runtime = runtime;
    name_copy(search->identity->name, name);
    return true;
}

/* The sandbox that holds a pod's namespaces has no name of its own, and is known as POD. */
static bool found_in_pod(const struct search *search, const char *runtime, const json_t *labels)
{
    static const char *const keys[][3] = {
        { "io.kubernetes.pod.namespace", "io.kubernetes.pod.name", "io.kubernetes.container.name" },
        { "io.kubernetes.cri.sandbox-namespace", "io.kubernetes.cri.sandbox-name",
          "io.kubernetes.cri.container-name" },
    };

    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        const char *space = json_text(labels, keys[i][0]), *pod = json_text(labels, keys[i][1]);
        const char *container = json_text(labels, keys[i][2]);
        struct buffer name = { 0 };

        if (!space || !pod)
            continue;
        buffer_printf(&name, "%s/%s", space, pod);
        name_copy(search->identity->pod, buffer_text(&name));
        buffer_printf(&name, "/%s", container ? container : "POD");
        found(search, runtime, buffer_text(&name));
        buffer_free(&name);
        return true;
    }
    return false;
}

static bool in_docker_root(const struct search *search, const char *base, const char *root)
{
    const json_t *state =
        state_json(search->files, search->owner, "%s%s/containers/%s/config.v2.json", base, root,
                   search->identity->id);
    const char *name = json_text(state, "Name");

    return found_in_pod(search, "docker",
                        json_object_get(json_object_get(state, "Config"), "Labels")) ||
           found(search, "docker", name && *name == '/' ? name + 1 : name);
}

static bool in_docker(const struct search *search)
{
    const char *home = search->home;
    const json_t *settings =
        state_shared_json(search->files, search->owner, home ? home : "/etc",
                          home ? ".config/docker/daemon.json" : "docker/daemon.json");
    const char *root = json_text(settings, "data-root");

    if (root && in_docker_root(search, "", root))
        return true;
    if (home)
        return in_docker_root(search, home, "/.local/share/docker");
    return in_docker_root(search, "", "/var/lib/docker") ||
           in_docker_root(search, "", "/var/snap/docker/common/var-lib-docker");
}

static bool in_storage_list(const struct search *search, const char *folder, const char *file)
{
    const json_t *list = state_shared_json(search->files, search->owner, folder, file);

    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *entry = json_array_get(list, i);
        const char *id = json_text(entry, "id");

        if (id && strcmp(id, search->identity->id) == 0)
            return found(search, search->identity->runtime ? search->identity->runtime : "podman",
                         json_string_value(json_array_get(json_object_get(entry, "names"), 0)));
    }
    return false;
}

/* The store that podman and CRI-O share has a folder of containers for each storage driver. */
static bool in_storage_root(const struct search *search, const char *root)
{
    struct words names = { 0 };
    bool named = false;

    state_list(search->files, search->owner, &names, root);
    for (size_t i = 0; !named && i < names.count; i++) {
        if (!text_ends_with(names.items[i], "-containers"))
            continue;

        char *folder = format_text("%s/%s", root, names.items[i]);
        const json_t *specification =
            state_json(search->files, search->owner, "%s/%s/userdata/config.json", folder,
                       search->identity->id);

        named = found_in_pod(search, "cri-o", json_object_get(specification, "annotations")) ||
                in_storage_list(search, folder, "containers.json") ||
                in_storage_list(search, folder, "volatile-containers.json");
        free(folder);
    }
    words_free(&names);
    return named;
}

static bool in_storage(const struct search *search)
{
    const char *home = search->home ? search->home : "";
    char *settings =
        format_text("%s%s/containers/storage.conf", home, search->home ? "/.config" : "/etc");
    char *chosen = state_setting(search->files, search->owner, settings, "graphroot");
    char *usual =
        format_text("%s%s/containers/storage", home, search->home ? "/.local/share" : "/var/lib");
    bool named = (!search->home && in_storage_root(search, "/run/containers/storage")) ||
                 (chosen && in_storage_root(search, chosen)) || in_storage_root(search, usual);

    free(settings);
    free(chosen);
    free(usual);
    return named;
}

static bool in_containerd(const struct search *search)
{
    static const char *const roots[] = {
        "/run/containerd/io.containerd.runtime.v2.task",
        "/run/containerd/io.containerd.runtime.v1.linux",
        "/run/k3s/containerd/io.containerd.runtime.v2.task",
        "/run/k0s/containerd/io.containerd.runtime.v2.task",
    };
    bool named = false;

    for (size_t i = 0; !named && i < COUNT_OF(roots); i++) {
        struct words spaces = { 0 };

        state_list(search->files, ANY_OWNER, &spaces, roots[i]);
        for (size_t j = 0; !named && j < spaces.count; j++) {
            const json_t *annotations =
                json_object_get(state_json(search->files, ANY_OWNER, "%s/%s/%s/config.json",
                                           roots[i], spaces.items[j], search->identity->id),
                                "annotations");

            named = found_in_pod(search, "containerd", annotations) ||
                    found(search, "containerd", json_text(annotations, "nerdctl/name"));
        }
        words_free(&spaces);
    }
    return named;
}

/* The caller frees it. Snapshots have users of their own. */
static char *home_of(struct host *host, int64_t uid)
{
    struct passwd entry, *result = NULL;
    char room[4096];

    if (!host->snapshots) {
        getpwuid_r((uid_t)uid, &entry, room, sizeof room, &result);
    } else {
        int descriptor = host_open_path(host, 0, "/etc/passwd");
        FILE *users = descriptor < 0 ? NULL : fdopen(descriptor, "r");

        while (users && fgetpwent_r(users, &entry, room, sizeof room, &result) == 0 &&
               entry.pw_uid != uid)
            continue;
        if (users)
            fclose(users);
    }
    return result ? copy_text(result->pw_dir) : NULL;
}

/* A look-up may go over the network, so each user's is made once. */
static bool in_home(struct runtimes *runtimes, struct search search)
{
    struct key key = KEY(search.owner, 0);

    if (!map_find(&runtimes->homes, key))
        map_put(&runtimes->homes, key)->pointer = home_of(search.files->host, search.owner);
    search.home = map_get(&runtimes->homes, key);
    return search.home && (in_docker(&search) || in_storage(&search));
}

bool runtimes_identify(struct runtimes *runtimes, const char *path, struct identity *identity)
{
    struct search search = { &runtimes->files, identity, ANY_OWNER, NULL };
    int64_t user = path_user(path);

    if (!recognize_path(path, identity))
        return standalone_identify(runtimes, path, identity);
    if (!*identity->name && !in_docker(&search) && !in_containerd(&search) &&
        !in_storage(&search)) {
        search.owner = user >= 0 ? user : geteuid();
        in_home(runtimes, search);
    }
    return true;
}

void runtimes_identify_top(struct runtimes *runtimes, struct identity *identity)
{
    struct host *host = runtimes->files.host;
    char *name = state_setting(&runtimes->files, ANY_OWNER, "/run/.containerenv", "name");
    char *hostname = name ? NULL : host_read(host, "/proc/sys/kernel/hostname");
    const char *chosen = hostname ? scan_line(&hostname) : name;

    recognize_path(runtimes->layout->hierarchies.items[0].root, identity);
    name_copy(identity->name, chosen && *chosen ? chosen : "container");
    free(name);
    if (host_has(host, "/run/.containerenv"))
        identity->runtime = "podman";
    else if (host_has(host, "/.dockerenv"))
        identity->runtime = "docker";
}

void runtimes_forget(struct runtimes *runtimes)
{
    state_files_forget(&runtimes->files);
    json_decref(runtimes->standalone);
    runtimes->standalone = NULL;
}

void runtimes_free(struct runtimes *runtimes)
{
    runtimes_forget(runtimes);
    state_files_free(&runtimes->files);
    map_free_pointers(&runtimes->homes);
}
