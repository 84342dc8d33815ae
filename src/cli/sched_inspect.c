/* The screen's `w`: why the selected thread, process or cgroup waits. */
#include "cli/inspect.h"
#include "config.h"

inspection_work inspect_waits;

#ifdef HAVE_TRACEFS

#include "analysis/sched.h"
#include "base/clock.h"
#include "collectors/ftrace/stacks.h"
#include "collectors/ftrace/tracer.h"
#include "model/format.h"

/* No divisor of the usual timer periods, so that a periodic thread is met at every point. */
#define SAMPLE_PERIOD (23 * MILLISECOND)
#define REPORT_PERIOD (500 * MILLISECOND)

enum { MOST_SHOWN = 8 };

static void publish(struct inspection *inspection, struct sched *analysis,
                    const struct sleep_stacks *stacks)
{
    const struct sched_layout layout = { .tables = 1U << SCHED_PREEMPTORS | 1U << SCHED_WAKEUPS,
                                         .for_people = true,
                                         .top = MOST_SHOWN };
    struct sched_summary summary = sched_summarize(analysis);
    struct insight insight = { 0 };

    sheets_add_note(&insight.sheets, "Traced for %s; %llu events lost",
                    brief(clock_seconds(summary.duration), SECONDS).text,
                    (unsigned long long)summary.lost);
    sched_report_phases(analysis, &insight.sheets);
    sched_report(analysis, &layout, &insight.sheets);
    sleep_stacks_report(stacks, MOST_SHOWN, &insight.sheets);
    inspection_publish(inspection, &insight);
}

bool inspect_waits(struct inspection *inspection, struct target *target, struct error *error)
{
    struct sched *analysis = sched_create(&(struct sched_setup){ 0 });
    const struct tracer_setup setup = {
        .host = target->host,
        .target = target,
        .features = FEATURES_STATES | FEATURE_EXITS | FEATURE_NAMES | FEATURE_IRQS,
        .sink = { sched_feed, analysis },
    };
    struct tracer *tracer = tracer_open(&setup, error);
    struct sleep_stacks stacks = { .target = target };
    bool good = tracer && tracer_start(tracer, error);
    int64_t sample_due = clock_read(CLOCK_MONOTONIC), report_due = sample_due + REPORT_PERIOD / 2;

    while (good &&
           inspection_wait(inspection, &(struct pollfd){ tracer_descriptor(tracer), POLLIN, 0 }, 1,
                           sample_due)) {
        int64_t now = clock_read(CLOCK_MONOTONIC);

        if (now >= sample_due) {
            sleep_stacks_sample(&stacks);
            sample_due = now + SAMPLE_PERIOD;
        }
        good = tracer_drain(tracer, error);
        if (now >= report_due) {
            publish(inspection, analysis, &stacks);
            report_due = now + REPORT_PERIOD;
        }
    }
    tracer_close(tracer);
    sleep_stacks_free(&stacks);
    sched_free(analysis);
    return good;
}

#else

bool inspect_waits(struct inspection *inspection UNUSED, struct target *target UNUSED,
                   struct error *error)
{
    return fail(error, "this hptop was built without libtracefs");
}

#endif
