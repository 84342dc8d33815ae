#include "collectors/bpf/loader.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <unistd.h>

#define KERNEL_TYPES "/sys/kernel/btf/vmlinux"

static bool explain(struct error *error, int cause, const char *action)
{
    fail_system(error, cause, "cannot %s", action);
    if (cause == EPERM)
        return fail_remedy(error, "run as root, or with CAP_BPF and CAP_PERFMON");
    if (cause == ENOSYS)
        return fail_remedy(error, "it needs a kernel with CONFIG_BPF_SYSCALL");
    if (access(KERNEL_TYPES, R_OK) != 0)
        return fail_remedy(error, "it needs a kernel with CONFIG_DEBUG_INFO_BTF, and /sys mounted");
    return fail_remedy(error, "it needs Linux 5.15 or later with CONFIG_BPF_EVENTS");
}

/*
 * libbpf looks among the modules for a type that this kernel lacks, and gives up if it may not list
 * them, which takes CAP_SYS_ADMIN. Naming the kernel's types stops that, but has them parsed twice.
 */
static const char *types_path(void)
{
    uint32_t id;

    return bpf_btf_get_next_id(0, &id) == -EPERM ? KERNEL_TYPES : NULL;
}

bool loader_open(struct loader *loader, const void *image, size_t size, const void *settings,
                 size_t settings_size, struct error *error)
{
    LIBBPF_OPTS(bpf_object_open_opts, options, .object_name = "hptop",
                .btf_custom_path = types_path());

    /* The way to learn why a verifier rejects a program. */
    if (!getenv("LIBBPF_LOG_LEVEL"))
        libbpf_set_print(NULL);
    *loader = (struct loader){ .object = bpf_object__open_mem(image, size, &options) };
    if (!loader->object)
        return fail_system(error, errno, "cannot parse the embedded BPF program");
    if (!settings)
        return true;

    struct bpf_map *constants = bpf_object__find_map_by_name(loader->object, ".rodata");
    return (constants && bpf_map__set_initial_value(constants, settings, settings_size) == 0) ||
           fail(error, "the embedded BPF program has other settings than hptop; build it again");
}

void loader_leave_out(struct loader *loader, const char *program)
{
    bpf_program__set_autoload(bpf_object__find_program_by_name(loader->object, program), false);
}

bool loader_load(struct loader *loader, struct error *error)
{
    int result = bpf_object__load(loader->object);

    return result == 0 || explain(error, -result, "load a BPF program");
}

struct bpf_link *loader_attach(struct loader *loader, const char *program, struct error *error)
{
    struct bpf_link *link =
        bpf_program__attach(bpf_object__find_program_by_name(loader->object, program));

    if (link)
        ARRAY_PUSH(&loader->links, link);
    else
        explain(error, errno, "attach a BPF program");
    return link;
}

int loader_map(const struct loader *loader, const char *name)
{
    return bpf_object__find_map_fd_by_name(loader->object, name);
}

void loader_detach(struct loader *loader)
{
    ARRAY_EACH(link, &loader->links)
        bpf_link__destroy(*link);
    ARRAY_FREE(&loader->links);
}

void loader_close(struct loader *loader)
{
    loader_detach(loader);
    bpf_object__close(loader->object);
    loader->object = NULL;
}
