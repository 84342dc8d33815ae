/* The screen's table of system calls for the selected thread, process or cgroup. */
#include "base/clock.h"
#include "cli/inspect.h"
#include "collectors/syscalls/observer.h"
#include "config.h"

inspection_work inspect_syscalls;

#ifdef HAVE_TRACEFS

#define FIRST_TABLE (200 * MILLISECOND)

static void publish(struct inspection *inspection, struct observer *observer, int64_t elapsed)
{
    struct insight insight = { 0 };
    struct trace_losses losses = observer_losses(observer);

    sheets_add_note(&insight.sheets, "System calls in the last %.0f s, by the time spent in them",
                    clock_seconds(elapsed));
    losses_add_notes(&losses, &insight.sheets);
    observer_summarize(observer, (struct summary_style){ ALL_TOGETHER, .headings = true },
                       &insight.sheets);
    inspection_publish(inspection, &insight);
}

bool inspect_syscalls(struct inspection *inspection, struct target *target, struct error *error)
{
    struct syscall_table *table = syscall_table_create();
    struct trace_request request = { .table = table, .target = target };
    struct observer *observer = observer_open(&request, error);
    struct pollfd descriptors[OBSERVER_DESCRIPTORS];

    if (!observer) {
        free(table);
        return false;
    }
    observer_descriptors(observer, descriptors);
    observer_start(observer);

    int64_t start = clock_read(CLOCK_MONOTONIC), now = start, due = start + FIRST_TABLE;
    while (inspection_wait(inspection, descriptors, OBSERVER_DESCRIPTORS, now + OBSERVER_PERIOD)) {
        observer_drain(observer);
        now = clock_read(CLOCK_MONOTONIC);
        if (now >= due) {
            publish(inspection, observer, now - start);
            due = now + SECOND;
        }
    }
    observer_close(observer);
    free(table);
    return true;
}

#else

bool inspect_syscalls(struct inspection *inspection UNUSED, struct target *target UNUSED,
                      struct error *error)
{
    return fail(error, TRACE_LEFT_OUT);
}

#endif
