/* hptop record: every view and thread, to a file, a folder or a pipe. */
#include <string.h>

#include "base/clock.h"
#include "base/thread.h"
#include "cli/naming.h"
#include "cli/output.h"
#include "cli/recorder.h"
#include "cli/run.h"
#include "model/format.h"

struct record_settings {
    struct retention retention;
};

struct session {
    struct options *options;
    struct run run;
    struct sampler *sampler;
    struct recorder *recorder;
    uint64_t gaps_reported;
};

/* A name that stands for nothing is refused before anything is written. */
static bool narrow(struct session *session, struct error *error)
{
    const struct options *options = session->options;
    struct target target = { 0 };

    if (!options->cgroup && !scope_names_tasks(&options->scope))
        return true;

    bool by_id = options->scope.pids.count || options->scope.tids.count;
    bool good = name_check_user(options, error) &&
                (options->snapshots || (!by_id && !options->cgroup) ||
                 name_target(&(struct options){ .cgroup = options->cgroup,
                                                .scope = { .pids = options->scope.pids,
                                                           .tids = options->scope.tids } },
                             0, &target, error));
    target_free(&target);
    sampler_narrow(session->sampler, excerpt_create(&options->scope, options->cgroup));
    return good;
}

static void show_progress(struct session *session, struct recorder_status status)
{
    int64_t elapsed = clock_read(CLOCK_MONOTONIC) - session->run.started;

    if (status.totals.gaps > session->gaps_reported)
        say_warning(session->options, "samples were dropped, as they could not be written in time");
    session->gaps_reported = status.totals.gaps;
    /* In a pipeline, the terminal is the reader's. */
    if (strcmp(session->options->output, "-") != 0 && !session->options->command)
        say_progress("Recording to %s: %llu samples, %s, %s. Ctrl-C ends it.",
                     session->options->output, (unsigned long long)status.totals.frames,
                     brief((double)status.totals.bytes, BYTES).text,
                     brief(clock_seconds(elapsed), SECONDS).text);
}

static void attend(struct session *session)
{
    struct pollfd wait = { recorder_bell(session->recorder), POLLIN, 0 };

    /* The sampler keeps to -t, so that the last interval is a whole one. */
    session->run.deadline = NEVER;
    while (run_wait(&session->run, &wait, 1, NEVER)) {
        bell_silence(wait.fd);

        struct recorder_status status = recorder_status(session->recorder);
        show_progress(session, status);
        if (status.over)
            break;
    }
    say_progress_done();
    sampler_stop(session->sampler, session->run.over && !session->run.interrupted);
}

static bool begin(struct session *session, const struct record_settings *settings,
                  struct error *error)
{
    struct options *options = session->options;

    if (!(session->sampler = sampler_create(options, error)) || !narrow(session, error) ||
        !(session->recorder =
              recorder_create(session->sampler, options->output, settings->retention, error)))
        return false;
    recorder_start(session->recorder, 0);
    if (!options->snapshots)
        run_watch_pids(&session->run);
    return sampler_start(session->sampler, PACE_EVEN, error) && run_start(&session->run, error);
}

static bool run_record(struct options *options, void *settings, struct error *error)
{
    struct session session = { .options = options };

    if (!options->output)
        return fail_usage(error, "say where to record: -o FILE, -o FOLDER/ or -o -");

    bool good = run_prepare(&session.run, options, error) && begin(&session, settings, error);
    if (good)
        attend(&session);
    run_finish(&session.run);
    good = recorder_close(session.recorder, good, error);
    sampler_free(session.sampler);
    return good;
}

#define FIELD(name) offsetof(struct record_settings, name)

static const struct option_spec record_options[] = {
    { 0, "keep", "TIME", "in a folder, remove files once they are this old", option_duration,
      FIELD(retention.time) },
    { 0, "max-size", "SIZE", "in a folder, remove old files so as never to take more", option_size,
      FIELD(retention.size) },
    { 0 },
};

const struct command record_command = {
    .name = "record",
    .synopsis = "-o PATH [-- COMMAND...]",
    .summary = "Record every view and thread to a file, a folder or a pipe",
    .examples =
        "hptop record -o night.hptop\trecord until Ctrl-C, after what the file holds already\n"
        "hptop record -o /var/log/hptop/ --keep 7d --max-size 2G\tkeep the last week\n"
        "hptop record -o build.hptop -- make\trecord the machine while a command runs",
    .shared = TARGET_OPTIONS SAMPLING_OPTIONS "output,events,history,count,time",
    .options = record_options,
    .settings_size = sizeof(struct record_settings),
    .runs_command = true,
    .run = run_record,
};
