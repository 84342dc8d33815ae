/* hptop dump: a view's rows for each interval, live or from a recording. */
#include <sys/prctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/thread.h"
#include "cli/naming.h"
#include "cli/output.h"
#include "cli/playback.h"
#include "cli/recorder.h"
#include "cli/rules.h"
#include "cli/run.h"
#include "export/rows.h"
#include "query/attach.h"
#include "store/cursor.h"

struct dump {
    struct options *options;
    struct sampler *sampler; /* NULL over a recording */
    struct recorder *recorder;
    struct cursor *cursor;
    struct judge *judge; /* of a recording, with --rules */
    struct query *query;
    struct attachment attachment;
    struct row_export *export;
    FILE *stream;
    struct losses reported;
};

static void demand(struct dump *dump)
{
    struct focus focus = { 0 };

    if (!dump->sampler)
        return;
    query_demand(dump->query, true, &focus);
    sampler_focus(dump->sampler, &focus);
}

static bool configure(struct dump *dump, const struct schema *schema, struct error *error)
{
    struct query_request request;

    if (!name_view(dump->options, &request, error))
        return false;
    request.all_columns = output_format(dump->options) != FORMAT_TEXT;
    scope_copy(&dump->query->scope, &dump->options->scope);
    if (dump->options->command && !dump->options->all && !dump->options->cgroup &&
        !scope_names_tasks(&dump->options->scope)) {
        /* Orphans then come to hptop, and so stay among its descendants. */
        prctl(PR_SET_CHILD_SUBREAPER, 1);
        dump->query->scope.ancestor = getpid();
    }
    return query_configure(dump->query, &request, schema, error) &&
           (dump->query->tree == request.tree ||
            fail_usage(error, "--tree needs processes, cgroups or disks, and no --sum-by"));
}

static void narrow(struct dump *dump)
{
    replace_text(&dump->query->scope.cgroup, dump->attachment.path);
    demand(dump);
}

static bool attach(struct dump *dump, const struct frame *frame, struct error *error)
{
    return !dump->options->cgroup ||
           attachment_set(&dump->attachment, frame, dump->options->cgroup, error);
}

/* The output is not opened until every name is known to be good. */
static bool begin(struct dump *dump, const struct frame *frame, struct error *error)
{
    narrow(dump);
    collection_warn(dump->options, frame);
    dump->stream = output_open(dump->options, error);
    if (dump->stream)
        dump->export = row_export_create(dump->stream, output_format(dump->options), dump->query);
    return dump->stream;
}

static bool print_frame(struct dump *dump, const struct frame *frame, struct error *error)
{
    if (!dump->export && !begin(dump, frame, error))
        return false;
    if (attachment_follow(&dump->attachment, frame))
        narrow(dump);
    if (dump->judge)
        frame = judge_afresh(dump->judge, frame);
    if (frame->stamp.flags & STAMP_START)
        return true;
    query_run(dump->query, frame);
    row_export_print(dump->export, dump->query);
    return output_check(dump->options, dump->stream, error);
}

static bool print_new_frames(struct dump *dump, struct error *error)
{
    while (cursor_next(dump->cursor)) {
        const struct frame *frame = cursor_frame(dump->cursor);

        if (cursor_losses(dump->cursor).overtaken > dump->reported.overtaken)
            say_warning(dump->options,
                        "intervals before %llu were dropped, as the output was not read in time",
                        (unsigned long long)frame->stamp.sequence);
        dump->reported = cursor_losses(dump->cursor);
        if ((!dump->export && !attach(dump, frame, error)) || !print_frame(dump, frame, error))
            return false;
    }
    return !dump->recorder || recorder_check(dump->recorder, error);
}

static bool follow(struct dump *dump, struct run *run, struct error *error)
{
    struct tape *tape = sampler_tape(dump->sampler);

    demand(dump);
    dump->cursor = cursor_create(tape);
    if (!sampler_start(dump->sampler, PACE_EVEN, error) || !print_new_frames(dump, error) ||
        !run_start(run, error))
        return false;
    /* The sampler keeps to -t, so that the last interval is a whole one. */
    run->deadline = NEVER;
    for (bool growing = true; growing;) {
        if (!run_wait(run, &(struct pollfd){ tape->bell, POLLIN, 0 }, 1, NEVER))
            sampler_stop(dump->sampler, !run->interrupted);
        bell_silence(tape->bell);
        growing = tape->extent(tape).growing;
        if (!print_new_frames(dump, error))
            return false;
    }
    return true;
}

static bool of_findings(const struct options *options)
{
    struct error unused;

    return options->view && view_find(options->view, &unused) == &views[VIEW_FINDINGS];
}

static bool dump_live(struct dump *dump, struct error *error)
{
    struct options *options = dump->options;
    struct run run;

    if (options->from.kind || options->to.kind)
        return fail_usage(error, "--from and --to need a recording: hptop dump PATH");

    bool good = run_prepare(&run, options, error) && name_check_tasks(options, error) &&
                (dump->sampler = sampler_create(options, error)) &&
                ((!of_findings(options) && !options->record) ||
                 sampler_judge(dump->sampler, options, error)) &&
                configure(dump, sampler_schema(dump->sampler), error) &&
                recorder_accompany(dump->sampler, options->record, &dump->recorder, error) &&
                (!options->record || output_spares(options, options->record, error)) &&
                follow(dump, &run, error);
    run_finish(&run);
    good = recorder_close(dump->recorder, good, error);
    cursor_free(dump->cursor);
    sampler_free(dump->sampler);
    return good;
}

static bool check_recorded(const struct options *options, struct error *error)
{
    const char *live = options->command         ? "a command"
                       : options->delay         ? "--delay"
                       : options->with.count    ? "--with"
                       : options->without.count ? "--without"
                       : options->events.length ? "--events"
                       : options->snapshots     ? "--snapshots"
                       : options->record        ? "--record"
                                                : NULL;

    if (live)
        return fail_usage(error, "%s is for live sampling, and cannot go with a recording", live);
    return output_spares(options, options->arguments.items[0], error);
}

/* A container may start long after the recording does, so its name is tried on every frame. */
static const struct frame *await_cgroup(struct dump *dump, struct playback *playback,
                                        const struct frame *frame, struct error *error)
{
    struct buffer time = { 0 };
    struct error later;

    if (attach(dump, frame, error))
        return frame;
    while ((frame = playback_next(playback)) && !attach(dump, frame, &later))
        continue;
    if (frame) {
        clock_format_local(&time, frame->stamp.wall, "%F %T");
        say_warning(dump->options, "'%s' names no one cgroup before %s", dump->options->cgroup,
                    time.data);
    }
    buffer_free(&time);
    return frame;
}

/* A recording made without findings has an empty view of them. */
static bool configure_recorded(struct dump *dump, const struct frame *frame, struct error *error)
{
    struct schema findings = { 0 };

    if (!of_findings(dump->options))
        return configure(dump, &frame->schema, error);
    if (dump->options->rules && !(dump->judge = rules_load(dump->options, &frame->schema, error)))
        return false;
    schema_add_set(&findings, &finding_set);

    bool good = configure(dump, &findings, error);
    schema_free(&findings);
    return good;
}

static bool print_recorded(struct dump *dump, struct playback *playback, struct error *error)
{
    const struct options *options = dump->options;
    const struct frame *frame = playback_next(playback);
    int64_t intervals = 0, time = 0;

    if (frame && (!configure_recorded(dump, frame, error) ||
                  !(frame = await_cgroup(dump, playback, frame, error))))
        return false;
    for (; frame; frame = playback_next(playback)) {
        if (!print_frame(dump, frame, error))
            return false;
        intervals += !(frame->stamp.flags & STAMP_START);
        time += options->time ? frame->stamp.interval : 0;
        /* To the nearest interval, as none is exactly as long as was asked for. */
        if ((options->count && intervals >= options->count) ||
            (options->time && options->time - time < frame->stamp.interval / 2))
            break;
    }
    return true;
}

static bool dump_recording(struct dump *dump, struct error *error)
{
    struct playback playback;

    if (!check_recorded(dump->options, error))
        return false;

    bool good = playback_open(&playback, dump->options, dump->options->arguments.items[0], error) &&
                print_recorded(dump, &playback, error);
    return playback_close(&playback, good, error);
}

static bool run_dump(struct options *options, void *settings UNUSED, struct error *error)
{
    if (options->rules && !options->record && !of_findings(options))
        return fail_usage(error, "--rules only changes the findings; add -v findings");

    struct dump dump = { .options = options, .query = query_create() };
    bool good = (options->arguments.count ? dump_recording : dump_live)(&dump, error);

    row_export_free(dump.export);
    attachment_clear(&dump.attachment);
    query_free(dump.query);
    judge_free(dump.judge);
    return output_close(options, dump.stream, good, error);
}

const struct command dump_command = {
    .name = "dump",
    .synopsis = "[PATH | -- COMMAND...]",
    .summary = "Print a view's rows for each interval, live or from a recording",
    .examples =
        "hptop dump -n 1\tone interval of every process\n"
        "hptop dump -v threads -f 'cpu > 5' -n 3 --format json\tbusy threads, for a script\n"
        "hptop dump -v disks -t 2 --format csv\tdisks, for a spreadsheet\n"
        "hptop dump night.hptop -v threads --tid 4711 -o day.csv\tone thread, from a recording",
    .shared = TARGET_OPTIONS VIEW_OPTIONS SAMPLING_OPTIONS OUTPUT_OPTIONS RANGE_OPTIONS
    "record,rules,all,count,time",
    .most_arguments = 1,
    .runs_command = true,
    .run = run_dump,
};
