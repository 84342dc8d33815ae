/* The timeline under the table, and the keys that go to its times, peaks and marks. */
#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/moment.h"
#include "base/text.h"
#include "model/format.h"
#include "store/outline.h"
#include "store/writer.h"
#include "ui/actions.h"

enum { SMALLEST_AREA = 14, NARROWEST_GRAPH = 8, SCALE_WIDTH = 13 };

static const char *const resource_names[] = { "CPU", "MEM", "DISK" };

enum resource timeline_resource(const struct page *page)
{
    const struct query *query = page->query;
    const char *name =
        query->sort == NO_COLUMN ? "" : catalog_metric(query->catalog, query->sort)->name;

    if (text_starts_with(name, "mem") || text_starts_with(name, "pressure_mem"))
        return RESOURCE_MEMORY;
    return page->tab == VIEW_DISKS || strcmp(name, "block") == 0 || text_starts_with(name, "io_") ||
                   text_ends_with(name, "_ops") || text_starts_with(name, "pressure_io")
               ? RESOURCE_BLOCK
               : RESOURCE_CPU;
}

double timeline_floor(enum resource resource)
{
    return resource == RESOURCE_BLOCK ? MIB : 100;
}

static const char *time_format(int64_t first, int64_t last)
{
    int64_t length = llabs(last - first);

    return length >= DAY / 2 ? "%m-%d %H:%M" : length >= HOUR ? "%H:%M" : "%T";
}

static void draw_time(struct pen *pen, int64_t wall, const char *format)
{
    struct buffer text = { 0 };

    clock_format_local(&text, wall, format);
    pen_printf(pen, STYLE_DIM, " %s ", text.data);
    buffer_free(&text);
}

/* Returns whether there was any. */
static bool draw_events(const struct travel *travel, struct pen pen)
{
    bool any = false;

    pen.x = travel->spans_x;
    ARRAY_EACH(span, &travel->spans) {
        unsigned flags = span->flags;

        any |= flags != 0;
        if (flags)
            pen_text(&pen, flags & SPAN_MARK ? STYLE_BOLD : STYLE_WARNING,
                     flags & SPAN_MARK     ? "M"
                     : flags & SPAN_REBOOT ? "R"
                     : flags & SPAN_GAP    ? "|"
                                           : "!");
        else
            pen_pad(&pen, STYLE_PLAIN, pen.x + 1);
    }
    return any;
}

/* Returns the highest load, or NaN. */
static double draw_spans(struct screen *screen, struct pen *pen, enum resource resource)
{
    const struct travel *travel = &screen->travel;
    int64_t position = cursor_position(screen->cursor);
    struct buffer run = { 0 };
    double highest = NAN;

    ARRAY_EACH(span, &travel->spans)
        highest = fmax(highest, span->peak[resource]);
    /* On a large machine a busy core is a small share, and should still stand out. */
    double top = fmax(highest, resource == RESOURCE_CPU ? 10 : timeline_floor(resource));
    ARRAY_EACH(span, &travel->spans) {
        bool here = !screen->following && position >= span->first_position &&
                    position <= span->last_position;

        if (here) {
            pen_text(pen, STYLE_ACCENT, buffer_text(&run));
            pen_text(pen, STYLE_WARNING | STYLE_INVERSE, glyph("◆", "O"));
            buffer_clear(&run);
        } else {
            add_spark(&run, span->peak[resource] / top);
        }
    }
    pen_text(pen, STYLE_ACCENT, buffer_text(&run));
    buffer_free(&run);
    return highest;
}

int timeline_draw(struct screen *screen, struct area area)
{
    struct travel *travel = &screen->travel;
    enum resource resource = timeline_resource(screen_page(screen));
    struct pen pen = pen_at(area, area.height - 1);
    struct timeline_span whole;

    travel->spans_y = -1;
    timeline_update(travel->timeline);
    if (area.height < SMALLEST_AREA || !timeline_spans(travel->timeline, &whole, 1))
        return 0;

    const char *format = time_format(whole.first_wall, whole.last_wall);
    pen_printf(&pen, STYLE_BOLD, " %-4s", resource_names[resource]);

    int left = pen.x;
    draw_time(&pen, whole.first_wall, format);

    int width = MAX(pen_room(&pen) - (pen.x - left) - SCALE_WIDTH, NARROWEST_GRAPH);
    ARRAY_RESERVE(&travel->spans, width);
    travel->spans.count = timeline_spans(travel->timeline, travel->spans.items, width);
    travel->spans_y = pen.y;
    travel->spans_x = pen.x;

    double highest = draw_spans(screen, &pen, resource);
    draw_time(&pen, whole.last_wall, format);
    pen.x--;
    pen_figure(&pen, "max", isnan(highest) ? value_unknown(UNREAD) : value_number(highest),
               resource == RESOURCE_BLOCK ? BYTES : PERCENT,
               resource == RESOURCE_BLOCK ? "/s" : "%", STYLE_PLAIN);
    return 1 + draw_events(travel, pen_at(area, area.height - 2));
}

bool timeline_click(struct screen *screen, struct input input)
{
    const struct travel *travel = &screen->travel;
    int index = input.x - travel->spans_x;

    if (input.y != travel->spans_y || index < 0 || (size_t)index >= travel->spans.count)
        return false;
    travel_to(screen,
              travel->spans.items[index].peak_position[timeline_resource(screen_page(screen))]);
    return true;
}

void act_peak(struct screen *screen, struct input input)
{
    enum resource resource = timeline_resource(screen_page(screen));
    bool forwards = input.key == ']';

    timeline_update(screen->travel.timeline);

    int64_t position =
        timeline_peak(screen->travel.timeline, resource, cursor_position(screen->cursor), forwards);
    if (position < 0)
        screen_say(screen, "There is no %s %s peak.", forwards ? "later" : "earlier",
                   resource_names[resource]);
    else
        travel_to(screen, position);
}

void act_go_to_mark(struct screen *screen, struct input input)
{
    const struct stamp *before = travel_stamp(screen, 1);
    bool forwards = input.key == '}';
    int64_t wall = forwards ? screen_frame(screen)->stamp.wall : before ? before->wall : -1;
    const struct note *mark = timeline_next_mark(screen->travel.timeline, wall, forwards);

    if (mark)
        travel_to(screen, outline_first_from(screen->start->tape, mark->wall));
    else
        screen_say(screen, "There is no %s mark. M sets one.", forwards ? "later" : "earlier");
}

static bool jump(struct screen *screen, const char *text, struct error *error)
{
    int64_t now = screen_frame(screen)->stamp.wall, first = now, last = now;
    struct moment moment;

    if (!parse_moment(text, &moment, error))
        return false;
    outline_times(screen->start->tape, &first, &last);

    /* In a recording of several days, a time of day is the one nearest to the frame in sight. */
    int64_t wall = moment.kind == MOMENT_TIME_OF_DAY && last - first > DAY
                       ? moment_resolve(moment, now, now)
                       : moment_resolve(moment, first, last);
    travel_to(screen, outline_first_from(screen->start->tape, wall));
    if (wall < first - SECOND || wall > last)
        screen_say(screen, "That is %s sample.",
                   wall > last ? "after the newest" : "before the oldest");
    return true;
}

void act_jump(struct screen *screen, struct input input UNUSED)
{
    prompt_open(screen, "Jump to (14:05, -10m, +90s):", "", jump);
}

static bool set_mark(struct screen *screen, const char *text, struct error *error UNUSED)
{
    const struct services *services = screen->services;

    if (services->mark)
        services->mark(services->context, screen->travel.marked, text);
    else
        timeline_add_note(screen->travel.timeline,
                          &(struct note){ NOTE_MARK, screen->travel.marked, text });
    screen_say(screen, "Marked%s. { and } go to marks.",
               services->mark ? "" : " until you quit; replay changes no recording");
    return true;
}

void act_mark(struct screen *screen, struct input input UNUSED)
{
    screen->travel.marked = screen_frame(screen)->stamp.wall;
    prompt_open(screen, "Mark this sample as:", "", set_mark);
}

static bool save(struct screen *screen, const char *text, struct error *error)
{
    const char *home = getenv("HOME");
    struct writer_totals totals;

    if (strcmp(text, "-") == 0)
        return fail(error, "name a file");

    char *path = home && text_starts_with(text, "~/") ? format_text("%s%s", home, text + 1)
                                                      : copy_text(text);
    bool good = writer_save(screen->start->tape, path, &totals, error);
    if (good)
        screen_say(screen, "Saved %llu samples (%s) in %s.", (unsigned long long)totals.frames,
                   brief((double)totals.bytes, BYTES).text, path);
    free(path);
    return good;
}

void act_save_history(struct screen *screen, struct input input UNUSED)
{
    struct buffer name = { 0 };

    clock_format_local(&name, clock_read(CLOCK_REALTIME), "hptop-%Y%m%d-%H%M%S.hptop");
    prompt_open(screen, "Save the history as:", name.data, save);
    buffer_free(&name);
}
