/* The live half of `hptop sched`: from the tracer to the analysis and the file of --save. */
#include "cli/sched.h"
#include "config.h"

#ifdef HAVE_TRACEFS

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

static void set_mark(void *tracer, pid_t sender)
{
    char *text = format_text("SIGUSR1 from %d", sender);

    tracer_mark(tracer, text);
    free(text);
}

static bool follow(struct session *session, struct run *run, struct error *error)
{
    struct pollfd filling = { tracer_descriptor(session->tracer), POLLIN, 0 };
    struct error problem;

    run->on_user_signal = set_mark;
    run->context = session->tracer;
    run_watch_pids(run);
    if (!tracer_start(session->tracer, error) || !run_start(run, error))
        return false;
    while (!session->unsaved &&
           run_wait(run, &filling, 1, clock_read(CLOCK_MONOTONIC) + TRACER_PERIOD)) {
        if (!tracer_drain(session->tracer, &problem))
            say_warning(run->options, "%s", problem.message);
        if (!run->options->command)
            say_progress("tracing: %llu events; Ctrl-C ends it",
                         (unsigned long long)sched_summarize(session->analysis).events);
    }
    tracer_stop(session->tracer);
    say_progress_done();
    if (session->unsaved)
        *error = session->failure;
    return !session->unsaved;
}

bool sched_trace(struct options *options, const struct sched_settings *settings,
                 struct sched *analysis, FILE **stream, struct error *error)
{
    struct session session = { .analysis = analysis };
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
    return good;
}

#else

bool sched_trace(struct options *options UNUSED, const struct sched_settings *settings UNUSED,
                 struct sched *analysis UNUSED, FILE **stream UNUSED, struct error *error)
{
    return fail(error, "this hptop was built without libtracefs, so it can only read saved traces");
}

#endif
