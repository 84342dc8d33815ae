/* A machine on which each mount table, cgroup list and runtime's state file holds the input. */
#include "base/maps.h"
#include "collectors/container/runtimes.h"
#include "collectors/inventory/inventory.h"
#include "common.h"

#define ID "4f1c4f1c4f1c4f1c4f1c4f1c4f1c4f1c4f1c4f1c4f1c4f1c4f1c4f1c4f1c4f1c"
#define STORAGE "/var/lib/containers/storage/vfs-containers"

static const char *const paths[] = {
    "/etc/containers/storage.conf",
    "/etc/docker/daemon.json",
    "/etc/os-release",
    "/proc/cpuinfo",
    "/proc/meminfo",
    "/proc/self/mountinfo",
    "/run/.containerenv",
    ("/run/containerd/io.containerd.runtime.v2.task/k8s.io/" ID "/config.json"),
    "/run/crun/web/status",
    "/run/runc/web/state.json",
    "/sys/class/block/sda/queue/scheduler",
    "/sys/class/block/sda/size",
    "/sys/devices/system/cpu/cpu0/cache/index0/shared_cpu_list",
    "/sys/devices/system/cpu/cpu0/cache/index0/size",
    "/sys/devices/system/cpu/cpu0/topology/thread_siblings_list",
    "/sys/devices/system/cpu/online",
    "/sys/devices/system/node/online",
    ("/var/lib/docker/containers/" ID "/config.v2.json"),
    (STORAGE "/containers.json"),
    (STORAGE "/" ID "/userdata/config.json"),
};

enum { INPUT = 200 };

/* The tree lies beside the fuzzer, and its files are links to one descriptor. */
static struct host *make_machine(void)
{
    char *folder = scratch_folder();
    struct error error;

    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        char *path = format_text("%s/0%s", folder, paths[i]);

        link_descriptor(path, INPUT);
        free(path);
    }

    struct host *host = host_open_snapshots(folder, &error);
    if (!host)
        abort();
    free(folder);
    return host;
}

static void name_containers(struct host *host, const struct cgroup_layout *layout)
{
    struct runtimes runtimes = { .files.host = host, .layout = layout };
    struct identity identity;

    if (!runtimes_identify(&runtimes, "/docker/" ID, &identity) || strcmp(identity.id, ID) != 0)
        abort();
    runtimes_identify(&runtimes, "/web", &identity);
    if (layout->hierarchies.count)
        runtimes_identify_top(&runtimes, &identity);
    runtimes_free(&runtimes);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct host *host;
    char *cgroups = copy_bytes((const char *)data, size), *maps = copy_text(cgroups), *rest = maps;
    struct membership membership = { 0 };
    sheet_list sheets = { 0 };

    if (!host)
        host = make_machine();
    fill_descriptor(INPUT, data, size);

    struct cgroup_layout *layout = layout_open(host);
    layout_parse_membership(layout, cgroups, &membership);
    name_containers(host, layout);
    inventory_of_machine(host, layout, &sheets);
    for (struct maps_entry mapping; maps_next(&rest, &mapping);)
        continue;
    sheets_free(&sheets);
    membership_free(&membership);
    layout_free(layout);
    free(maps);
    free(cgroups);
    return 0;
}
