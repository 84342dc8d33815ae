/* hptop dump: a view's rows for each interval. */
#include <sys/prctl.h>
#include <unistd.h>

#include "base/thread.h"
#include "cli/naming.h"
#include "cli/output.h"
#include "cli/run.h"
#include "cli/sampler.h"
#include "export/rows.h"
#include "query/attach.h"
#include "store/cursor.h"

struct dump {
    struct options *options;
    struct sampler *sampler;
    struct cursor *cursor;
    struct query *query;
    struct attachment attachment;
    struct row_export *export;
    FILE *stream;
    struct losses reported;
};

static void demand(struct dump *dump)
{
    struct focus focus = { 0 };

    query_demand(dump->query, true, &focus);
    sampler_focus(dump->sampler, &focus);
}

static bool configure(struct dump *dump, struct error *error)
{
    struct query_request request;

    if (!name_view(dump->options, &request, error) || !name_check_user(dump->options, error))
        return false;
    request.all_columns = output_format(dump->options) != FORMAT_TEXT;
    scope_copy(&dump->query->scope, &dump->options->scope);
    if (dump->options->command && !dump->options->all && !dump->options->cgroup &&
        !scope_names_tasks(&dump->options->scope)) {
        /* Orphans then come to hptop, and so stay among its descendants. */
        prctl(PR_SET_CHILD_SUBREAPER, 1);
        dump->query->scope.ancestor = getpid();
    }
    return query_configure(dump->query, &request, sampler_schema(dump->sampler), error);
}

static void narrow(struct dump *dump)
{
    replace_text(&dump->query->scope.cgroup, dump->attachment.path);
    demand(dump);
}

/* Nothing is opened for writing until every name is known to be good. */
static bool begin(struct dump *dump, const struct frame *frame, struct error *error)
{
    if (dump->options->cgroup &&
        !attachment_set(&dump->attachment, frame, dump->options->cgroup, error))
        return false;
    narrow(dump);
    collection_warn(dump->options, frame);
    dump->stream = output_open(dump->options, error);
    if (dump->stream)
        dump->export = row_export_create(dump->stream, output_format(dump->options), dump->query);
    return dump->stream;
}

static bool print_new_frames(struct dump *dump, struct error *error)
{
    while (cursor_next(dump->cursor)) {
        const struct frame *frame = cursor_frame(dump->cursor);

        if (!dump->export && !begin(dump, frame, error))
            return false;
        if (attachment_follow(&dump->attachment, frame))
            narrow(dump);
        if (cursor_losses(dump->cursor).overtaken > dump->reported.overtaken)
            say_warning(dump->options,
                        "intervals before %llu were dropped, as the output was not read in time",
                        (unsigned long long)frame->stamp.sequence);
        dump->reported = cursor_losses(dump->cursor);
        if (frame->stamp.flags & STAMP_START)
            continue;
        query_run(dump->query, frame);
        row_export_print(dump->export, dump->query);
        if (!output_check(dump->options, dump->stream, error))
            return false;
    }
    return true;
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

static bool run_dump(struct options *options, void *settings UNUSED, struct error *error)
{
    struct dump dump = { .options = options, .query = query_create() };
    struct run run;
    bool good = run_prepare(&run, options, error) &&
                (dump.sampler = sampler_create(options, error)) && configure(&dump, error) &&
                follow(&dump, &run, error);

    run_finish(&run);
    row_export_free(dump.export);
    good = output_close(options, dump.stream, good, error);
    attachment_clear(&dump.attachment);
    query_free(dump.query);
    cursor_free(dump.cursor);
    sampler_free(dump.sampler);
    return good;
}

const struct command dump_command = {
    .name = "dump",
    .synopsis = "[-- COMMAND...]",
    .summary = "Print a view's rows for each interval",
    .examples =
        "hptop dump -n 1\tone interval of every process\n"
        "hptop dump -v threads -f 'cpu > 5' -n 3 --format json\tbusy threads, for a script\n"
        "hptop dump -v disks -t 2 --format csv\tdisks, for a spreadsheet",
    .shared = TARGET_OPTIONS VIEW_OPTIONS SAMPLING_OPTIONS OUTPUT_OPTIONS "all,count,time",
    .runs_command = true,
    .run = run_dump,
};
