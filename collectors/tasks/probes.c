#include "config.h"

#include "collectors/tasks/tasks.h"

#ifdef HAVE_BPF
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/scan.h"
#include "collectors/tasks/probes.h"

_Static_assert((int)UNIFIED_SLOT == (int)CONTROLLER_COUNT, "each controller has a slot");

static const unsigned char image[] = {
#include "collectors/tasks/tasks.bpf.inc"
};

static uint64_t inode_of(const char *path)
{
    struct stat status;

    return stat(path, &status) == 0 ? status.st_ino : 0;
}

static struct probe_settings find_settings(const struct setup *setup)
{
    struct probe_settings settings = { .pid_namespace = pid_namespace() };
    const char *offsets = host_read(setup->host, "/proc/self/timens_offsets");
    const char *boot = offsets ? scan_find(offsets, "boottime") : NULL;
    int64_t offset[2];

    if (boot && scan_numbers(boot, offset, COUNT_OF(offset)) == COUNT_OF(offset))
        settings.boot_offset = offset[0] * SECOND + offset[1];
    ARRAY_EACH(hierarchy, &setup->layout->hierarchies)
        settings.cgroup_tops[hierarchy->unified ? UNIFIED_SLOT
                                                : __builtin_ctz(hierarchy->controllers)] =
            inode_of(hierarchy->point);
    return settings;
}

static bool applies(const struct setup *setup, struct error *error)
{
    const char *column = facts_missing_column();

    if (setup->host->snapshots)
        return fail(error, "it reads the running kernel, and not --snapshots");
    if (!setup->host->own_pids)
        return fail(error, "/proc belongs to another PID namespace; mount this one's there");
    if (!host_has(setup->host, "/proc/1/stat"))
        return fail(error, "/proc hides other users' processes; run as root");
    return !column || fail(error, "tasks.bpf.c does not supply the column %s", column);
}

static bool load(struct probes *probes, struct error *error)
{
    if (!loader_open(&probes->loader, image, sizeof image, &probes->settings,
                     sizeof probes->settings, error) ||
        !loader_load(&probes->loader, error) ||
        !(probes->iterator = loader_attach(&probes->loader, "list_tasks", error)))
        return false;

    void *shared = mmap(NULL, sizeof *probes->shared, PROT_READ | PROT_WRITE, MAP_SHARED,
                        loader_map(&probes->loader, "shared"), 0);
    if (shared == MAP_FAILED)
        return fail_system(error, errno, "cannot map a BPF array");
    probes->shared = shared;
    return true;
}

static void probes_close(void *state)
{
    struct probes *probes = state;

    if (probes->shared)
        munmap(probes->shared, sizeof *probes->shared);
    loader_close(&probes->loader);
    free(probes);
}

static void *probes_open(const struct setup *setup, struct error *error)
{
    if (!applies(setup, error))
        return NULL;

    struct probes *probes = NEW(struct probes);
    probes->settings = find_settings(setup);
    if (load(probes, error))
        return probes;
    probes_close(probes);
    return NULL;
}
#else
#define probes_close free

static void *probes_open(const struct setup *setup UNUSED, struct error *error)
{
    fail(error, "hptop was built without BPF; build it with libbpf and clang");
    return NULL;
}
#endif

const struct collector bpf_collector = {
    .name = "bpf",
    .summary = "BPF programs that make tasks cheaper and exits more exact",
    .open = probes_open,
    .close = probes_close,
};
