#include "cli/playback.h"

#include "base/clock.h"
#include "cli/output.h"
#include "model/cell.h"
#include "query/excerpt.h"
#include "store/outline.h"

static int64_t whole_milliseconds(int64_t wall)
{
    return wall - wall % MILLISECOND;
}

bool playback_range(const struct options *options, int64_t first, int64_t last, int64_t *from,
                    int64_t *to, struct error *error)
{
    *from = options->from.kind ? whole_milliseconds(moment_resolve(options->from, first, last)) : 0;
    if (options->from.kind && options->to.kind == MOMENT_TIME_OF_DAY)
        *to = moment_resolve(options->to, *from, *from + DAY - 1);
    else
        *to = options->to.kind ? moment_resolve(options->to, first, last) : LATEST_TIME;
    return *from <= *to || fail_usage(error, "--from is later than --to");
}

bool playback_open(struct playback *playback, const struct options *options, const char *path,
                   struct error *error)
{
    int64_t first = 0, last = 0;

    *playback = (struct playback){ .options = options,
                                   .last_position = TAPE_END,
                                   .recording = recording_open(path, 0, error) };
    if (!playback->recording)
        return false;

    struct tape *tape = recording_tape(playback->recording);
    bool is_pipe = recording_is_pipe(playback->recording);
    if (is_pipe &&
        (options->from.kind == MOMENT_BEFORE_END || options->to.kind == MOMENT_BEFORE_END))
        return fail_usage(error,
                          "the end of a pipe is not known in advance; save it to a file first");
    playback->cursor = cursor_create(tape);
    outline_times(tape, &first, &last);
    if (!playback_range(options, first, is_pipe ? first : last, &playback->from, &playback->to,
                        error))
        return false;
    if (options->to.kind && !is_pipe)
        playback->last_position = outline_last_until(tape, playback->to);
    return true;
}

static bool step(struct playback *playback)
{
    bool is_pipe = recording_is_pipe(playback->recording), first = !playback->started;

    playback->started = true;
    if (first && playback->options->from.kind && !is_pipe)
        return cursor_seek_time(playback->cursor, playback->from);
    if (cursor_position(playback->cursor) >= playback->last_position)
        return false;
    while (!cursor_next(playback->cursor))
        if (!recording_more(playback->recording))
            return false;
    return !is_pipe ||
           whole_milliseconds(cursor_frame(playback->cursor)->stamp.wall) <= playback->to;
}

PRINTF(2, 3) static void add_caveat(const struct playback *playback, const char *format, ...)
{
    struct buffer text = { 0 };
    va_list arguments;

    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    say_warning(playback->options, "%s", text.data);
    if (playback->caveats)
        words_add(playback->caveats, text.data);
    buffer_free(&text);
}

static void mention_scope(const struct playback *playback, const struct frame *frame)
{
    const struct table *host = &frame->tables[ENTITY_HOST];
    const char *scope = cell_text(host, HOST_ROW, table_column(host, EXCERPT_COLUMN));

    if (scope)
        add_caveat(playback, "%s was recorded with %s, and holds no other tasks",
                   recording_name(playback->recording), scope);
}

const struct frame *playback_next(struct playback *playback)
{
    while (step(playback)) {
        const struct frame *frame = cursor_frame(playback->cursor);
        int64_t wall = whole_milliseconds(frame->stamp.wall);

        if (wall < playback->from || wall > playback->to)
            continue;
        if (!playback->frames++)
            mention_scope(playback, frame);
        return frame;
    }
    return NULL;
}

bool playback_fail_empty(const struct options *options, const struct recording *recording,
                         struct error *error)
{
    const char *name = recording_name(recording);
    struct buffer times = { 0 };
    int64_t first, last;

    if (!(options->from.kind || options->to.kind) ||
        !outline_times(recording_tape(recording), &first, &last))
        return fail(error, "%s holds no whole sample", name);
    clock_format_local(&times, first, "%F %T to ");
    clock_format_local(&times, last, "%F %T");
    fail(error, "%s has no sample at those times; it runs from %s", name, times.data);
    buffer_free(&times);
    return false;
}

static bool report(const struct playback *playback, struct error *error)
{
    const char *name = recording_name(playback->recording);
    struct losses losses = cursor_losses(playback->cursor);

    if (losses.damaged_places)
        add_caveat(playback,
                   "%s is damaged or cut short in %llu place%s; samples that depend on those "
                   "bytes are left out",
                   name, (unsigned long long)losses.damaged_places,
                   losses.damaged_places == 1 ? "" : "s");
    if (losses.overtaken)
        add_caveat(playback, "files of %s were removed before they could be read", name);
    if (losses.too_new)
        return fail(error, "part of %s needs a newer hptop, and was left out", name);
    return playback->frames || playback_fail_empty(playback->options, playback->recording, error);
}

bool playback_close(struct playback *playback, bool good, struct error *error)
{
    good = good && report(playback, error);
    cursor_free(playback->cursor);
    recording_close(playback->recording);
    return good;
}

void playback_show_progress(const struct playback *playback)
{
    enum { FRAMES_PER_UPDATE = 512 };
    struct tape *tape = recording_tape(playback->recording);

    if (playback->frames % FRAMES_PER_UPDATE)
        return;

    struct extent extent = tape->extent(tape);
    int64_t size = MIN(extent.end, playback->last_position) - extent.begin;
    if (recording_is_pipe(playback->recording) || size <= 0)
        say_progress("Read %llu samples", (unsigned long long)playback->frames);
    else
        say_progress("Reading %s: %.0f%%", recording_name(playback->recording),
                     100.0 * (double)(cursor_position(playback->cursor) - extent.begin) /
                         (double)size);
}
