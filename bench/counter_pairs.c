/*
 * counter_pairs EVENTS: prints the nanoseconds of CPU time for a start and stop of libhptop, and
 * for the bare system calls that this needs: to enable, disable and read each group.
 */
#include <math.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

#include "hptop.h"
#include "plan.h"
#include "syscall.h"

enum { ROUNDS = 200, PAIRS = 500 };

struct groups {
    int leaders[HPTOP_MOST_EVENTS], numbers[HPTOP_MOST_EVENTS];
    int count;
};

static double cpu_time(void)
{
    struct timespec time;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

static void open_bare(const struct hptop_plan *plan, struct groups *groups)
{
    for (const struct hptop_event *event = plan->events; event < plan->events + plan->event_count;
         event++) {
        struct perf_event_attr attr = event->attr;
        int group = 0;

        while (group < groups->count && groups->numbers[group] != event->group)
            group++;
        attr.disabled = group == groups->count;
        attr.inherit = 1;
        attr.read_format =
            PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;

        int descriptor = hptop_open_event(&attr, (struct hptop_place){ .cpu = -1 },
                                          attr.disabled ? -1 : groups->leaders[group]);
        if (descriptor >= 0 && attr.disabled) {
            groups->numbers[group] = event->group;
            groups->leaders[groups->count++] = descriptor;
        }
    }
}

static void bare_pair(const struct groups *groups)
{
    uint64_t words[3 + HPTOP_MOST_EVENTS];

    for (int i = 0; i < groups->count; i++)
        ioctl(groups->leaders[i], PERF_EVENT_IOC_ENABLE, 0);
    for (int i = 0; i < groups->count; i++)
        ioctl(groups->leaders[i], PERF_EVENT_IOC_DISABLE, 0);
    for (int i = 0; i < groups->count; i++)
        if (read(groups->leaders[i], words, sizeof words) <= 0)
            exit(EXIT_FAILURE);
}

int main(int argc, char **argv)
{
    static struct hptop_plan plan;
    struct groups groups = { 0 };
    char error[HPTOP_ERROR_SIZE] = "no event can be counted";
    struct hptop_counters *counters = hptop_create(argv[argc - 1], 0, error, sizeof error);
    double ours = INFINITY, bare = INFINITY;

    if (counters && hptop_plan_make(&plan, argv[argc - 1], error, sizeof error))
        open_bare(&plan, &groups);
    if (!groups.count) {
        fprintf(stderr, "counter_pairs: %s\n", error);
        return EXIT_FAILURE;
    }
    /* The two take turns, and the best round of each counts. */
    for (int round = 0; round < ROUNDS; round++) {
        double start = cpu_time();

        for (int i = 0; i < PAIRS; i++) {
            hptop_start(counters);
            hptop_stop(counters);
        }

        double middle = cpu_time();
        for (int i = 0; i < PAIRS; i++)
            bare_pair(&groups);
        bare = fmin(bare, cpu_time() - middle);
        ours = fmin(ours, middle - start);
    }
    printf("%f %f\n", ours / PAIRS, bare / PAIRS);
    hptop_destroy(counters);
    return EXIT_SUCCESS;
}
