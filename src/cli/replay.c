/* hptop replay: the screen, over a recording. */
#include <unistd.h>

#include "cli/output.h"
#include "cli/playback.h"
#include "cli/preferences.h"
#include "cli/rules.h"
#include "cli/run.h"
#include "store/outline.h"
#include "ui/ui.h"

/* A tape that ends early, as --to asks. */
struct shortened {
    struct tape tape;
    struct tape *whole;
    int64_t end;
};

static struct extent shortened_extent(struct tape *tape)
{
    const struct shortened *shortened = (struct shortened *)tape;
    struct extent extent = shortened->whole->extent(shortened->whole);

    return (struct extent){ MIN(extent.begin, shortened->end), MIN(extent.end, shortened->end),
                            false };
}

static bool shortened_read(struct tape *tape, int64_t position, void *bytes, size_t size)
{
    const struct shortened *shortened = (struct shortened *)tape;

    return shortened->whole->read(shortened->whole, position, bytes, size);
}

static bool wait_for(void *run, struct pollfd *descriptors, size_t count, int64_t until)
{
    return run_wait(run, descriptors, count, until);
}

/* Until this returns, signals end hptop at once, and ssh can still ask for a password. */
static void await_first_frame(struct recording *recording)
{
    struct cursor *cursor = cursor_create(recording_tape(recording));

    while (!cursor_next(cursor) && recording_more(recording))
        continue;
    cursor_free(cursor);
}

static bool choose_range(const struct options *options, const struct recording *recording,
                         struct ui_start *start, struct shortened *shortened, struct error *error)
{
    struct tape *tape = start->tape;
    int64_t first = 0, last = 0, from, to;
    struct record record;

    start->paused = !recording_is_pipe(recording) && !tape->extent(tape).growing;
    if (!options->from.kind && !options->to.kind)
        return true;
    if (recording_is_pipe(recording))
        return fail_usage(error,
                          "a pipe is followed as it comes; for --from and --to, save it to a file");
    outline_times(tape, &first, &last);
    if (!playback_range(options, first, last, &from, &to, error))
        return false;
    start->paused = true;
    start->position = outline_first_from(tape, from);
    if (!record_find_back(tape, outline_last_until(tape, to), &record) ||
        record.position < start->position)
        return playback_fail_empty(options, recording, error);
    *shortened =
        (struct shortened){ { shortened_extent, shortened_read, -1 }, tape, record_end(&record) };
    if (options->to.kind)
        start->tape = &shortened->tape;
    return true;
}

static bool show(struct options *options, const struct settings *settings,
                 struct recording *recording, struct error *error)
{
    struct run run;
    struct ring *verdicts = NULL;
    struct shortened shortened;
    const struct services services = { .context = &run,
                                       .wait = wait_for,
                                       .save_settings = preferences_save };
    struct ui_start start = { .tape = recording_tape(recording),
                              .replay = true,
                              .settings = settings,
                              .scope = &options->scope,
                              .cgroup = options->cgroup,
                              .services = &services };

    if (recording_is_pipe(recording))
        await_first_frame(recording);
    if (!choose_range(options, recording, &start, &shortened, error))
        return false;
    if (options->rules && recording_is_pipe(recording))
        return fail_usage(error, "a pipe cannot be judged afresh; give --rules to its recorder");
    if (options->rules && !(verdicts = rules_rejudge(options, options->arguments.items[0], error)))
        return false;
    start.verdicts = verdicts ? ring_tape(verdicts) : NULL;

    bool good = run_prepare(&run, options, error) && recording_follow(recording, error) &&
                ui_run(&start, error);
    run_finish(&run);
    ring_free(verdicts);
    return good;
}

static bool run_replay(struct options *options, void *own UNUSED, struct error *error)
{
    struct settings settings = { 0 };
    struct recording *recording = NULL;
    bool good =
        preferences_load(options, &settings, error) &&
        (recording = recording_open(options->arguments.items[0], options->history, error)) &&
        (isatty(STDOUT_FILENO) ||
         fail_usage(error, "replay needs a terminal; 'hptop dump PATH' prints a recording")) &&
        show(options, &settings, recording, error);

    recording_close(recording);
    settings_free(&settings);
    return good;
}

const struct command replay_command = {
    .name = "replay",
    .synopsis = "PATH",
    .summary = "Show a recording on the screen: a file, a folder, or - for a pipe",
    .examples =
        "hptop replay night.hptop\tgo through a night; ] jumps to the next peak\n"
        "hptop replay /var/log/hptop/ --from 03:10 -v threads\tthe threads, at ten past three\n"
        "ssh db-07 hptop record -o - | hptop replay -\twatch another machine",
    .shared = TARGET_OPTIONS VIEW_OPTIONS RANGE_OPTIONS "history,rules",
    .least_arguments = 1,
    .most_arguments = 1,
    .run = run_replay,
};
