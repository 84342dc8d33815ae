/* The `bpf` collector: loads tasks.bpf.c for `tasks` and `exits`, which fill the rows. */
#pragma once

#include "collectors/bpf/loader.h"
#include "collectors/collector.h"
#include "collectors/tasks/record.h"

/* The collector's state. */
struct probes {
    struct loader loader;
    struct probe_settings settings;
    struct bpf_link *iterator;
    struct probe_shared *shared;
    bool watches_switches; /* only exits makes that worth its cost */
};
