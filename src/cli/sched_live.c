/* The live half of `hptop sched`: from the tracer to the analysis and the file of --save. */
#include "cli/sched.h"
#include "config.h"

#ifdef HAVE_TRACEFS

#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "cli/naming.h"
#include "cli/output.h"
#include "cli/run.h"
#include "collectors/ftrace/tracer.h"
#include "collectors/syscalls/leftovers.h"
#include "store/events.h"
#include "store/extra.h"
#include "store/writer.h"

#define LARGEST_BATCH (256 * KIB)
#define OLDEST_BATCH SECOND

struct session {
    struct sched *analysis;
    struct tracer *tracer;
    int marks; /* a signalfd */

    struct writer *writer;
    struct event_batch batch;
    struct buffer payload;
    int64_t flushed;
    bool unsaved;
    struct error failure;
};

static void flush(struct session *session)
{
    if (session->batch.bytes.length && !session->unsaved) {
        buffer_clear(&session->payload);
        extra_pack(&session->payload, session->batch.bytes.data, session->batch.bytes.length);
        session->unsaved =
            !writer_add(session->writer, RECORD_TRACE, &session->payload, &session->failure);
    }
    event_batch_clear(&session->batch);
}

static void take_and_save(void *context, const struct event *event)
{
    struct session *session = context;

    sched_feed(session->analysis, event);
    event_batch_add(&session->batch, event);
    if (session->batch.bytes.length >= LARGEST_BATCH || event->type == EVENT_END ||
        event->time - session->flushed >= OLDEST_BATCH) {
        flush(session);
        session->flushed = event->time;
    }
}

static int listen_for_marks(void)
{
    sigset_t signals;

    sigemptyset(&signals);
    sigaddset(&signals, SIGUSR1);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    return signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
}

static void take_marks(struct session *session)
{
    struct signalfd_siginfo arrived;

    while (read(session->marks, &arrived, sizeof arrived) == sizeof arrived) {
        char *text = format_text("SIGUSR1 from %u", arrived.ssi_pid);

        tracer_mark(session->tracer, text);
        free(text);
    }
}

static bool follow(struct session *session, struct run *run, struct error *error)
{
    struct pollfd descriptors[] = { { tracer_descriptor(session->tracer), POLLIN, 0 },
                                    { session->marks, POLLIN, 0 } };
    struct error problem;

    run_watch_pids(run);
    if (!tracer_start(session->tracer, error) || !run_start(run, error))
        return false;
    while (!session->unsaved && run_wait(run, descriptors, COUNT_OF(descriptors),
                                         clock_read(CLOCK_MONOTONIC) + TRACER_PERIOD)) {
        take_marks(session);
        if (!tracer_drain(session->tracer, &problem))
            say_warning(run->options, "%s", problem.message);
        if (!run->options->command)
            say_progress("tracing: %llu events; Ctrl-C ends it",
                         (unsigned long long)sched_summarize(session->analysis).events);
    }
    take_marks(session);
    tracer_stop(session->tracer);
    say_progress_done();
    if (session->unsaved)
        *error = session->failure;
    return !session->unsaved;
}

bool sched_trace(struct options *options, const struct sched_settings *settings,
                 struct sched *analysis, FILE **stream, struct error *error)
{
    struct session session = { .analysis = analysis, .marks = listen_for_marks() };
    struct target target = { 0 };
    struct tracer_setup setup = {
        .target = &target,
        .features = SCHED_FEATURES | settings->tracked,
        .buffer = settings->buffer,
        .sink = settings->save ? (struct event_sink){ take_and_save, &session }
                               : (struct event_sink){ sched_feed, analysis },
    };
    struct run run;
    bool good =
        run_prepare(&run, options, error) && name_target(options, run.command, &target, error);

    setup.host = target.host;
    leftovers_remove();
    good = good && (session.tracer = tracer_open(&setup, error)) &&
           (!settings->save ||
            (session.writer =
                 writer_open(settings->save, (struct writer_settings){ .fresh = true }, error))) &&
           (*stream = output_open(options, error)) && follow(&session, &run, error);
    run_finish(&run);
    tracer_close(session.tracer);
    good = writer_close(session.writer, good, error);
    target_free(&target);
    buffer_free(&session.batch.bytes);
    buffer_free(&session.payload);
    if (session.marks >= 0)
        close(session.marks);
    return good;
}

#else

bool sched_trace(struct options *options UNUSED, const struct sched_settings *settings UNUSED,
                 struct sched *analysis UNUSED, FILE **stream UNUSED, struct error *error)
{
    return fail(error, "this hptop was built without libtracefs, so it can only read saved traces");
}

#endif
