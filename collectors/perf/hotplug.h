/* Events that are bound to a CPU die with it, and stay dead when it returns. This sees both. */
#pragma once

#include "base/map.h"
#include "collectors/target.h"

/* Zeroed has seen no CPU, so the first look finds that all have come. */
struct cpu_watch {
    struct map lives;
    cpu_list online;
    cpu_list gone, come; /* since the look before; one that left and returned is in both */
};

void cpu_watch_look(struct cpu_watch *watch, struct host *host);
void cpu_watch_free(struct cpu_watch *watch);

bool cpus_have(const cpu_list *cpus, int cpu);
