/* Has hptop's BPF iterator walk every task once a second, and does nothing else. */
#include <stdio.h>
#include <unistd.h>

#include "collectors/cgroup/layout.h"
#include "collectors/tasks/probes.h"

extern const struct collector bpf_collector;

int main(void)
{
    static char input[32 << 10];
    struct error error;
    struct host *host = host_open(&error);
    const struct probes *probes =
        host ? bpf_collector.open(&(struct setup){ .host = host, .layout = layout_open(host) },
                                  &error)
             : NULL;

    if (!probes) {
        fprintf(stderr, "floor: %s\n", error.message);
        return 1;
    }
    for (int walk; (walk = bpf_iter_create(bpf_link__fd(probes->iterator))) >= 0; sleep(1)) {
        while (read(walk, input, sizeof input) > 0)
            continue;
        close(walk);
    }
    perror("floor");
    return 1;
}
