/* The inventory of CPUs, caches and NUMA nodes. */
#include <string.h>
#include <sys/utsname.h>

#include "base/file.h"
#include "base/map.h"
#include "base/quantity.h"
#include "base/scan.h"
#include "collectors/inventory/parts.h"
#include "collectors/target.h"

#define CPU_FOLDER "/sys/devices/system/cpu/cpu%d"
#define CACHE_FOLDER CPU_FOLDER "/cache/index%d"
#define NODE_FOLDER "/sys/devices/system/node"

enum { FIRST_CPU_TEXT = 1024, MOST_NODES = 1024 };

static cpu_list list_cpus(struct host *host)
{
    cpu_list cpus = { 0 };

    target_list_cpus(&(struct target){ .host = host }, &cpus);
    return cpus;
}

static int64_t topology(struct host *host, int cpu, const char *name)
{
    return number_in(host_read(host, CPU_FOLDER "/topology/%s", cpu, name), 1);
}

void read_processors(struct stocktaking *stock)
{
    cpu_list cpus = list_cpus(stock->host);
    struct map packages = { 0 }, cores = { 0 };
    struct buffer first = { 0 };
    struct utsname names;

    /* The whole file is slow to make on a large machine. */
    file_read_at(stock->host->root, "proc/cpuinfo", FIRST_CPU_TEXT, &first);

    const char *model = scan_find(buffer_text(&first), "model name");
    field_text(stock, model ? model + (*model == ':') : NULL);
    field_text(stock, !stock->host->snapshots && uname(&names) == 0 ? names.machine : NULL);
    ARRAY_EACH(cpu, &cpus) {
        int64_t package = topology(stock->host, *cpu, "physical_package_id"),
                core = topology(stock->host, *cpu, "thread_siblings_list");

        if (package >= 0)
            map_put(&packages, KEY(package, 0));
        if (core >= 0)
            map_put(&cores, KEY(core, 0));
    }
    field_number(stock, packages.count ? (int64_t)packages.count : -1);
    field_number(stock, cores.count ? (int64_t)cores.count : -1);
    field_number(stock, (int64_t)cpus.count);
    field_text(stock, host_read(stock->host, "/sys/devices/system/cpu/online"));
    end_row(stock);
    buffer_free(&first);
    map_free(&packages);
    map_free(&cores);
    ARRAY_FREE(&cpus);
}

void read_cpus(struct stocktaking *stock)
{
    struct host *host = stock->host;
    cpu_list cpus = list_cpus(host);

    ARRAY_EACH(cpu, &cpus) {
        field_number(stock, *cpu);
        field_number(stock, topology(host, *cpu, "physical_package_id"));
        field_number(stock, topology(host, *cpu, "core_id"));
        field_number(
            stock, number_in(host_read(host, CPU_FOLDER "/cpufreq/cpuinfo_max_freq", *cpu), 1000));
        field_text(stock, host_read(host, CPU_FOLDER "/topology/thread_siblings_list", *cpu));
        end_row(stock);
    }
    ARRAY_FREE(&cpus);
}

/* The fields that equal caches have in common. The caller frees them. */
static char *describe_cache(struct host *host, int cpu, int index)
{
    struct stocktaking part = { .host = host };

    field_text(&part, host_read(host, CACHE_FOLDER "/level", cpu, index));
    field_text(&part, host_read(host, CACHE_FOLDER "/type", cpu, index));
    field_number(&part, number_in(host_read(host, CACHE_FOLDER "/size", cpu, index), KIB));
    field_text(&part, host_read(host, CACHE_FOLDER "/coherency_line_size", cpu, index));
    field_text(&part, host_read(host, CACHE_FOLDER "/ways_of_associativity", cpu, index));
    return buffer_take(&part.rows);
}

void read_caches(struct stocktaking *stock)
{
    cpu_list cpus = list_cpus(stock->host);
    ARRAY(char *) kinds = { 0 };
    struct map instances = { 0 };
    const char *users;

    ARRAY_EACH(cpu, &cpus) {
        for (int index = 0;
             (users = host_read(stock->host, CACHE_FOLDER "/shared_cpu_list", *cpu, index));
             index++) {
            /* A shared cache is counted at the first of its users. */
            if (number_in(users, 1) != *cpu)
                continue;

            char *kind = describe_cache(stock->host, *cpu, index);
            if (map_put(&instances, key_of_text(kind))->number++)
                free(kind);
            else
                ARRAY_PUSH(&kinds, kind);
        }
    }
    ARRAY_EACH(kind, &kinds) {
        buffer_add_text(&stock->rows, *kind);
        field_number(stock, (int64_t)map_put(&instances, key_of_text(*kind))->number);
        end_row(stock);
        free(*kind);
    }
    ARRAY_FREE(&kinds);
    map_free(&instances);
    ARRAY_FREE(&cpus);
}

void read_nodes(struct stocktaking *stock)
{
    static const char key[] = "MemTotal:";
    const char *found = host_read(stock->host, NODE_FOLDER "/online");
    char *online = copy_text(found ? found : "");
    const char *rest = online;

    for (int64_t node, last; scan_range(&rest, &node, &last);) {
        for (; node <= MIN(last, MOST_NODES); node++) {
            const char *text = host_read(stock->host, NODE_FOLDER "/node%d/meminfo", (int)node);
            const char *total = text ? strstr(text, key) : NULL;

            field_number(stock, node);
            field_number(stock, number_in(total ? total + strlen(key) : NULL, KIB));
            field_text(stock, host_read(stock->host, NODE_FOLDER "/node%d/cpulist", (int)node));
            end_row(stock);
        }
    }
    free(online);
}
