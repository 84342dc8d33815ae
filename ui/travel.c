/* Moving through time. */
#include <math.h>

#include "store/record.h"
#include "ui/actions.h"

bool travel_begin(struct screen *screen, struct error *error)
{
    screen->following = true;
    return cursor_seek(screen->cursor, TAPE_END) || fail(error, "there is no whole frame to show");
}

void travel_advance(struct screen *screen)
{
    bool moved = false;

    while (screen->following && cursor_next(screen->cursor))
        moved = true;
    if (moved)
        screen_moved(screen);
}

void act_live(struct screen *screen, struct input input UNUSED)
{
    screen->following = true;
    cursor_seek(screen->cursor, TAPE_END);
    screen_moved(screen);
}

void act_pause(struct screen *screen, struct input input)
{
    if (screen->following)
        screen->following = false;
    else
        act_live(screen, input);
}

void act_step(struct screen *screen, struct input input)
{
    bool forward = input.key == 't';

    screen->following = false;
    if ((forward ? cursor_next : cursor_previous)(screen->cursor))
        screen_moved(screen);
    else
        screen_say(screen, "This is the %s sample.", forward ? "newest" : "oldest");
}

void travel_draw_state(const struct screen *screen, struct pen *pen)
{
    if (screen->following)
        pen_text(pen, STYLE_GOOD, "LIVE");
    else
        pen_text(pen, STYLE_WARNING | STYLE_INVERSE, " PAUSED ");
    if (screen_frame(screen)->stamp.flags & STAMP_GAP)
        pen_text(pen, STYLE_WARNING, " after a gap");
}

void travel_draw_load(struct screen *screen, struct pen *pen, enum resource resource, int width)
{
    struct tape *tape = screen->start->tape;
    double *loads = allocate(width, sizeof *loads),
           top = resource == RESOURCE_BLOCK ? 1 << 20 : 100;
    int64_t position = cursor_position(screen->cursor);
    struct buffer bytes = { 0 };
    struct record record;
    int count = 0;

    for (; count < width && record_find_back(tape, position, &record);
         position = record.position - 1) {
        if (record.type == RECORD_FRAME && record_load(tape, &record, &bytes)) {
            struct bytes in = bytes_of(bytes.data, bytes.length);

            loads[count] = stamp_take(&in, &record).load[resource];
            top = fmax(top, loads[count++]);
        }
    }
    buffer_clear(&bytes);
    for (int i = width; i--;)
        add_spark(&bytes, i < count ? loads[i] / top : NAN);
    pen_text(pen, STYLE_ACCENT, buffer_text(&bytes));
    buffer_free(&bytes);
    free(loads);
}
