/* hptop record: every view and thread, to a file, a folder or a pipe. */
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/thread.h"
#include "cli/background.h"
#include "cli/control.h"
#include "cli/naming.h"
#include "cli/output.h"
#include "cli/run.h"
#include "cli/watchman.h"
#include "model/format.h"

struct record_settings {
    struct retention retention;
    struct watch_settings watch;
    bool background, wait;
};

struct session {
    struct options *options;
    const struct record_settings *settings;
    struct run run;
    struct sampler *sampler;
    struct recorder *recorder;
    struct watchman *watchman;
    int listener, stopper; /* for `hptop ctl`, and of the one that awaits the end */
    bool sampling;
    uint64_t gaps_reported;
};

/* A name that stands for nothing is refused before anything is written. */
static bool narrow(struct session *session, struct error *error)
{
    const struct options *options = session->options;

    if (!options->cgroup && !scope_names_tasks(&options->scope))
        return true;

    char *path = NULL;
    bool good = name_check_tasks(options, error) && (options->snapshots || !options->cgroup ||
                                                     (path = name_cgroup(options->cgroup, error)));
    free(path);
    sampler_narrow(session->sampler, excerpt_create(&options->scope, options->cgroup));
    return good;
}

static void report_gaps(struct session *session, struct recorder_status status)
{
    if (status.totals.gaps > session->gaps_reported)
        say_warning(session->options, "samples were dropped, as they could not be written in time");
    session->gaps_reported = status.totals.gaps;
}

static void show_progress(struct session *session, struct recorder_status status)
{
    int64_t elapsed = clock_read(CLOCK_MONOTONIC) - session->run.started;

    report_gaps(session, status);
    /* In a pipeline, the terminal is the reader's. */
    if (strcmp(session->options->output, "-") != 0 && !session->options->command)
        say_progress("%s %s: %llu samples, %s, %s. Ctrl-C ends it.",
                     status.recording ? "Recording to" : "Watching for findings, to record to",
                     session->options->output, (unsigned long long)status.totals.frames,
                     brief((double)status.totals.bytes, BYTES).text,
                     brief(clock_seconds(elapsed), SECONDS).text);
}

static bool start_sampling(struct session *session, struct error *error)
{
    say_progress_done();
    if (!session->settings->watch.on_finding)
        recorder_start(session->recorder, 0);
    session->sampling = sampler_start(session->sampler, PACE_EVEN, error);
    if (!session->sampling || !run_start(&session->run, error))
        return false;
    /* The sampler keeps to -t, so that the last interval is a whole one. */
    session->run.deadline = NEVER;
    return true;
}

static void describe(const struct session *session, struct buffer *answer)
{
    struct recorder_status status = recorder_status(session->recorder);
    char *path = realpath(session->options->output, NULL);

    buffer_printf(answer, "%s %llu %llu %s",
                  !session->sampling ? "waiting"
                  : status.recording ? "recording"
                                     : "watching",
                  (unsigned long long)status.totals.frames, (unsigned long long)status.totals.bytes,
                  path ? path : session->options->output);
    free(path);
}

/* To a flight recorder, `start` and `flush` are like a finding. */
static bool obey(struct session *session, const char *request, struct buffer *answer,
                 struct error *error)
{
    bool starts = text_starts_with(request, "start ");

    if (text_starts_with(request, "list "))
        describe(session, answer);
    else if (!session->sampling)
        return starts ? start_sampling(session, error)
                      : fail(error, "it has not started; see 'hptop ctl start'");
    else if (text_starts_with(request, "mark "))
        sampler_mark(session->sampler, request + strlen("mark "));
    else if (!starts && !text_starts_with(request, "flush "))
        return fail(error, "it is of an older hptop, which cannot do that");
    else if (session->settings->watch.on_finding)
        watchman_trigger(session->watchman);
    return !text_starts_with(request, "flush ") || recorder_flush(session->recorder, error);
}

static void take_request(struct session *session)
{
    struct buffer request = { 0 }, answer = { 0 };
    int client = control_accept(session->listener, &request);
    struct error error;

    if (client >= 0 && text_starts_with(request.data, "stop ")) {
        session->stopper = client;
    } else if (client >= 0) {
        bool good = obey(session, request.data, &answer, &error);

        control_answer(client, good, good ? buffer_text(&answer) : error.message);
    }
    buffer_free(&request);
    buffer_free(&answer);
}

static void attend(struct session *session)
{
    struct pollfd waits[] = { { recorder_bell(session->recorder), POLLIN, 0 },
                              { session->listener, POLLIN, 0 } };

    if (!session->sampling)
        say_progress("Waiting for 'hptop ctl start %d'.", (int)getpid());
    while (session->stopper < 0 && run_wait(&session->run, waits, COUNT_OF(waits), NEVER)) {
        bell_silence(waits[0].fd);
        if (waits[1].revents)
            take_request(session);
        watchman_attend(session->watchman);

        struct recorder_status status = recorder_status(session->recorder);
        if (session->sampling)
            show_progress(session, status);
        if (status.over)
            break;
    }
    say_progress_done();
    sampler_stop(session->sampler, session->run.over && !session->run.interrupted);
    watchman_attend(session->watchman);
}

static bool begin(struct session *session, struct error *error)
{
    const struct record_settings *settings = session->settings;
    struct options *options = session->options;

    if (!(session->sampler = sampler_create(options, error)) ||
        !sampler_judge(session->sampler, options, error) || !narrow(session, error) ||
        !watch_settings_check(&settings->watch, options, error) ||
        !(session->recorder =
              recorder_create(session->sampler, options->output, settings->retention, error)) ||
        (session->listener = control_listen(error)) < 0)
        return false;
    session->watchman =
        watchman_create(options, &settings->watch, session->sampler, session->recorder);
    if (!options->snapshots)
        run_watch_pids(&session->run);
    return settings->wait || start_sampling(session, error);
}

static bool record(struct options *options, const struct record_settings *settings, int ready,
                   struct error *error)
{
    struct session session = {
        .options = options, .settings = settings, .listener = -1, .stopper = -1
    };
    bool good = run_prepare(&session.run, options, error) && begin(&session, error);

    if (good) {
        background_ready(&ready);
        attend(&session);
    }
    if (session.listener >= 0)
        close(session.listener);
    run_finish(&session.run);
    watchman_free(session.watchman);
    if (session.recorder)
        report_gaps(&session, recorder_finish(session.recorder));
    good = recorder_close(session.recorder, good, error);
    sampler_free(session.sampler);
    if (session.stopper >= 0)
        control_answer(session.stopper, good, good ? "" : error->message);
    if (!good && settings->background && ready < 0)
        say_warning(options, "%s", error->message);
    return good;
}

static bool run_record(struct options *options, void *own, struct error *error)
{
    const struct record_settings *settings = own;
    int ready = -1;

    if (!options->output)
        return fail_usage(error, "say where to record: -o FILE, -o FOLDER/ or -o -");
    if (!settings->background)
        return record(options, settings, ready, error);
    if (options->command || strcmp(options->output, "-") == 0)
        return fail_usage(error, "--background cannot go with %s",
                          options->command ? "a command" : "-o -");
    return background_fork(&ready, &options->status, error) &&
           (ready < 0 || record(options, settings, ready, error));
}

#define FIELD(name) offsetof(struct record_settings, name)

static const struct option_spec record_options[] = {
    { 0, "keep", "TIME", "in a folder, remove files once they are this old", option_duration,
      FIELD(retention.time) },
    { 0, "max-size", "SIZE", "in a folder, remove old files so as never to take more", option_size,
      FIELD(retention.size) },
    { 0, "on-finding", NULL, "keep the history in memory, and write only the time around findings",
      option_flag, FIELD(watch.on_finding) },
    { 0, "before", "TIME", "with --on-finding, how far to reach back (default 2m)", option_duration,
      FIELD(watch.before) },
    { 0, "after", "TIME", "with --on-finding, how long to go on once all have eased (default 1m)",
      option_duration, FIELD(watch.after) },
    { 0, "exec", "PROGRAM", "run it for each finding, which it gets as JSON on its input",
      option_text, FIELD(watch.program) },
    { 0, "status", "FILE", "replace this file with a JSON summary each interval", option_text,
      FIELD(watch.status) },
    { 0, "background", NULL, "go on in the background, and print the pid", option_flag,
      FIELD(background) },
    { 0, "wait", NULL, "take no sample until 'hptop ctl start'", option_flag, FIELD(wait) },
    { 0 },
};

const struct command record_command = {
    .name = "record",
    .synopsis = "-o PATH [-- COMMAND...]",
    .summary = "Record every view and thread to a file, a folder or a pipe",
    .examples =
        "hptop record -o night.hptop\trecord until Ctrl-C, after what the file holds already\n"
        "hptop record -o /var/log/hptop/ --keep 7d --max-size 2G\tkeep the last week\n"
        "hptop record -o incidents/ --on-finding --background\tonly the time around findings\n"
        "hptop record -o build.hptop -- make\trecord the machine while a command runs",
    .shared = TARGET_OPTIONS SAMPLING_OPTIONS "output,history,rules,count,time",
    .options = record_options,
    .settings_size = sizeof(struct record_settings),
    .runs_command = true,
    .run = run_record,
};
