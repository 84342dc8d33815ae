/* One line here plugs a collector in. They sample in this order. */
#include "collectors/collector.h"

#define EACH_COLLECTOR(X) \
    X(cpu) \
    X(host) \
    X(disk) \
    X(net) \
    X(cgroups) \
    X(bpf) \
    X(tasks) \
    X(exits) \
    X(containers) \
    X(perf) \
    X(ftrace) \
    X(pss) \
    X(inventory) \
    /* end */

#define DECLARE(name) extern const struct collector name##_collector;
#define LIST(name) &name##_collector,

EACH_COLLECTOR(DECLARE)

const struct collector *const collectors[] = { EACH_COLLECTOR(LIST) NULL };
