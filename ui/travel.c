/* Moving through time. */
#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "model/cell.h"
#include "query/excerpt.h"
#include "store/record.h"
#include "ui/actions.h"

/* Playing spends no longer than this on one frame, and no longer than this between drawings. */
#define LONGEST_PLAYED (2 * SECOND)
#define PLAYING_BEAT (50 * MILLISECOND)

static struct extent extent_of(const struct screen *screen)
{
    return screen->start->tape->extent(screen->start->tape);
}

bool travel_begin(struct screen *screen, struct error *error)
{
    const struct ui_start *start = screen->start;

    screen->travel.timeline = timeline_create(start->tape);
    screen->travel.spans_y = -1;
    screen->following = !start->paused;
    if (!cursor_seek(screen->cursor, start->paused ? start->position : TAPE_END))
        return fail(error, extent_of(screen).growing
                               ? "the recorder has written no sample yet; if it waits for a "
                                 "finding or to be started, see 'hptop ctl start'"
                               : "there is no whole sample to show");
    /* The first sample is only a baseline, and has no rates to show. */
    while (start->paused && (screen_frame(screen)->stamp.flags & STAMP_START) &&
           cursor_next(screen->cursor))
        continue;
    return true;
}

void travel_free(struct travel *travel)
{
    timeline_free(travel->timeline);
    history_free(travel->rows);
    history_free(travel->details);
    ARRAY_FREE(&travel->spans);
}

static void read_stamps(struct screen *screen)
{
    struct travel *travel = &screen->travel;
    struct tape *tape = screen->start->tape;
    struct buffer payload = { 0 };
    struct record record;

    travel->recent_count = 0;
    for (int64_t last = cursor_position(screen->cursor);
         travel->recent_count < RECENT_STAMPS && record_find_back(tape, last, &record);
         last = record.position - 1) {
        if (record.type == RECORD_FRAME && record_load(tape, &record, &payload)) {
            struct bytes in = bytes_of(payload.data, payload.length);

            travel->recent[travel->recent_count++] = stamp_take(&in, &record);
        }
    }
    buffer_free(&payload);
}

const struct stamp *travel_stamp(struct screen *screen, size_t age)
{
    struct travel *travel = &screen->travel;
    const struct stamp *stamp = &screen_frame(screen)->stamp;

    if (travel->recent_count && stamp_follows(stamp, travel->recent)) {
        memmove(travel->recent + 1, travel->recent, sizeof travel->recent - sizeof *stamp);
        travel->recent[0] = *stamp;
        travel->recent_count = MIN(travel->recent_count + 1, RECENT_STAMPS);
    } else if (travel->recent_position != cursor_position(screen->cursor)) {
        read_stamps(screen);
    }
    travel->recent_position = cursor_position(screen->cursor);
    return age < travel->recent_count ? &travel->recent[age] : NULL;
}

static bool step_forward(struct screen *screen)
{
    if (!cursor_next(screen->cursor))
        return false;
    history_follow(screen->travel.rows, screen->cursor);
    history_follow(screen->travel.details, screen->cursor);
    travel_stamp(screen, 0);
    return true;
}

static int64_t next_due(const struct screen *screen)
{
    int64_t interval = screen_frame(screen)->stamp.interval;

    return screen->travel.shown_at + MIN(interval / screen->travel.speed, LONGEST_PLAYED);
}

static bool play(struct screen *screen)
{
    struct travel *travel = &screen->travel;
    int64_t now = clock_read(CLOCK_MONOTONIC);
    bool moved = false;

    while (next_due(screen) <= now) {
        travel->shown_at = next_due(screen);
        if (!step_forward(screen)) {
            travel->speed = 0;
            screen->following = true;
            return moved;
        }
        moved = true;
        /* Frames that take too long to decode are played more slowly, so that keys still work. */
        if (clock_read(CLOCK_MONOTONIC) - now > PLAYING_BEAT) {
            travel->shown_at = now;
            break;
        }
    }
    screen->wake_at = MIN(screen->wake_at, MAX(next_due(screen), now + PLAYING_BEAT));
    return moved;
}

static void report_trouble(struct screen *screen)
{
    struct losses losses = cursor_losses(screen->cursor), *reported = &screen->travel.reported;
    struct error error;

    if (losses.too_new && !reported->too_new)
        screen_complain(screen, "Part of this recording needs a newer hptop, and is left out.");
    else if (losses.damaged_places > reported->damaged_places)
        screen_complain(screen,
                        "The recording is damaged or cut short here, so samples are missing.");
    *reported = losses;
    if (screen->services->check_recording && !screen->recording_failed &&
        !screen->services->check_recording(screen->services->context, &error)) {
        screen->recording_failed = true;
        screen_complain(screen, "Recording has stopped: %s", error.message);
    }
}

void travel_advance(struct screen *screen)
{
    bool moved = screen->travel.speed && play(screen);

    /* A pipe can bring a whole recording at once, and decoding it all would hold up the keys. */
    for (int64_t start = clock_read(CLOCK_MONOTONIC); screen->following && step_forward(screen);) {
        moved = true;
        if (clock_read(CLOCK_MONOTONIC) - start > PLAYING_BEAT) {
            cursor_seek(screen->cursor, TAPE_END);
            screen->wake_at = 0;
            break;
        }
    }
    if (moved)
        screen_moved(screen);
    report_trouble(screen);
}

static void halt(struct screen *screen)
{
    screen->following = false;
    screen->travel.speed = 0;
}

void travel_to(struct screen *screen, int64_t position)
{
    halt(screen);
    cursor_seek(screen->cursor, position);
    screen_moved(screen);
}

void act_live(struct screen *screen, struct input input UNUSED)
{
    travel_to(screen, TAPE_END);
    screen->following = true;
}

void act_play(struct screen *screen, struct input input UNUSED)
{
    struct travel *travel = &screen->travel;

    if (screen->following) {
        screen_say(screen, "This is the newest sample. Go back with T, [ or j, and then play.");
        return;
    }
    travel->speed = travel->speed == 1 ? 10 : travel->speed == 10 ? 60 : 1;
    travel->shown_at = clock_read(CLOCK_MONOTONIC);
}

void act_pause(struct screen *screen, struct input input)
{
    if (screen->following || screen->travel.speed)
        halt(screen);
    else if (screen->start->replay)
        act_play(screen, input);
    else
        act_live(screen, input);
}

void act_step(struct screen *screen, struct input input)
{
    bool forward = input.key == 't';

    halt(screen);
    if (forward ? step_forward(screen) : cursor_previous(screen->cursor))
        screen_moved(screen);
    else
        screen_say(screen, "This is the %s sample.", forward ? "newest" : "oldest");
}

static void draw_mode(const struct screen *screen, struct pen *pen)
{
    if (screen->travel.speed)
        pen_printf(pen, STYLE_GOOD | STYLE_INVERSE, " PLAYING %dx ", screen->travel.speed);
    else if (!screen->following)
        pen_text(pen, STYLE_WARNING | STYLE_INVERSE, " PAUSED ");
    else if (screen->start->replay && !extent_of(screen).growing)
        pen_text(pen, STYLE_WARNING | STYLE_INVERSE, " END ");
    else
        pen_text(pen, STYLE_GOOD, screen->start->replay ? "FOLLOWING" : "LIVE");
    if (screen->services->check_recording)
        pen_text(pen, STYLE_ALERT, screen->recording_failed ? " NOT RECORDING" : " REC");
}

void travel_draw_state(struct screen *screen, struct pen *pen)
{
    const struct stamp *stamp = &screen_frame(screen)->stamp, *before = travel_stamp(screen, 1);
    unsigned interruption = before ? timeline_break(before, stamp) : 0;
    const char *scope = screen_host_value(screen, EXCERPT_COLUMN).text;

    /* A baseline is not shown by itself, so the frame after it tells of the break too. */
    if (!interruption && before && (before->flags & STAMP_START) && travel_stamp(screen, 2))
        interruption = timeline_break(travel_stamp(screen, 2), before);
    draw_mode(screen, pen);
    if (interruption)
        pen_text(pen, STYLE_WARNING,
                 interruption == SPAN_REBOOT ? " after a reboot" : " after a gap");

    const struct note *mark =
        timeline_mark(screen->travel.timeline, before ? before->wall : 0, stamp->wall);
    if (mark)
        pen_printf(pen, STYLE_ACCENT, " mark%s%.60s", *mark->text ? ": " : "", mark->text);
    if (scope)
        pen_printf(pen, STYLE_ACCENT, " only %.60s", scope);
}

void travel_draw_load(struct screen *screen, struct pen *pen, enum resource resource, int width)
{
    double top = timeline_floor(resource);
    struct buffer graph = { 0 };

    for (int age = 0; age < width && travel_stamp(screen, age); age++)
        top = fmax(top, travel_stamp(screen, age)->load[resource]);
    for (int age = width; age--;) {
        const struct stamp *stamp = travel_stamp(screen, age);

        add_spark(&graph, stamp ? stamp->load[resource] / top : NAN);
    }
    pen_text(pen, STYLE_ACCENT, buffer_text(&graph));
    buffer_free(&graph);
}
