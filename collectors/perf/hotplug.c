#include "collectors/perf/hotplug.h"

#include <stdio.h>
#include <sys/stat.h>

/* The kernel makes this folder anew each time that the CPU comes online. */
static struct key life_of(const struct host *host, int cpu)
{
    char path[64];
    struct stat folder;

    snprintf(path, sizeof path, "sys/devices/system/cpu/cpu%d/topology", cpu);
    return KEY(cpu, fstatat(host->root, path, &folder, 0) == 0 ? folder.st_ino : 0);
}

void cpu_watch_look(struct cpu_watch *watch, struct host *host)
{
    struct map lives = { 0 };

    watch->gone.count = watch->come.count = 0;
    target_list_cpus(&(struct target){ .host = host }, &watch->online);
    ARRAY_EACH(cpu, &watch->online) {
        struct key life = life_of(host, *cpu);

        map_put(&lives, life);
        if (!map_find(&watch->lives, life))
            ARRAY_PUSH(&watch->come, *cpu);
    }
    MAP_EACH(entry, &watch->lives)
        if (!map_find(&lives, entry->key))
            ARRAY_PUSH(&watch->gone, (int)entry->key.id);
    map_free(&watch->lives);
    watch->lives = lives;
}

void cpu_watch_free(struct cpu_watch *watch)
{
    map_free(&watch->lives);
    ARRAY_FREE(&watch->online);
    ARRAY_FREE(&watch->gone);
    ARRAY_FREE(&watch->come);
}

bool cpus_have(const cpu_list *cpus, int cpu)
{
    ARRAY_EACH(each, cpus)
        if (*each == cpu)
            return true;
    return false;
}
