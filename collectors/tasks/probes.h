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
    uint32_t *signatures; /* shared with the kernel */
};
