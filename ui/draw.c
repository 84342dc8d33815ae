/* Divides the screen, and draws the lines around the table. */
#include <string.h>

#include "base/text.h"
#include "ui/actions.h"

enum { SMALLEST_WITH_HEADER = 10, LONGEST_MESSAGE = 3 /* lines */ };

static struct area take_top(struct area *area, int lines)
{
    struct area taken = *area;

    taken.height = CLAMP(lines, 0, area->height);
    area->top += taken.height;
    area->height -= taken.height;
    return taken;
}

static struct area take_bottom(struct area *area, int lines)
{
    struct area taken = *area;

    taken.height = CLAMP(lines, 0, area->height);
    area->height -= taken.height;
    taken.top += area->height;
    return taken;
}

static void draw_tabs(struct screen *screen, struct pen *pen)
{
    bool roomy = pen_room(pen) >= 70;

    screen->tabs_y = pen->y;
    for (int tab = 0; tab < TAB_COUNT; tab++) {
        if (tab == screen->tab)
            pen_printf(pen, STYLE_BOLD, "[%d %s]", tab + 1, views[tab].title);
        else
            pen_printf(pen, STYLE_DIM, " %d%s%s ", tab + 1, roomy ? " " : "",
                       roomy ? views[tab].title : "");
        screen->tab_ends[tab] = pen->x;
    }
}

/* The way here, of which the end matters most. */
static void draw_path(struct screen *screen, struct pen *pen)
{
    ARRAY(const char *) steps = { 0 };
    int needed = 0;
    size_t first;

    screen->tabs_y = -1;
    ARRAY_PUSH(&steps, views[screen->tab].title);
    ARRAY_EACH(page, &screen->opened)
        ARRAY_PUSH(&steps, (*page)->title);
    ARRAY_EACH(panel, &screen->panels)
        ARRAY_PUSH(&steps, (*panel)->title);
    for (first = steps.count; first; first--)
        if ((needed += text_width(steps.items[first - 1]) + 3) > pen_room(pen) &&
            first < steps.count)
            break;
    for (size_t i = first; i < steps.count; i++) {
        pen_text(pen, STYLE_DIM, i ? glyph(" › ", " > ") : " ");
        pen_text(pen, i + 1 == steps.count ? STYLE_BOLD : STYLE_PLAIN, steps.items[i]);
    }
    ARRAY_FREE(&steps);
}

/* What makes the list differ from all rows in their order. Returns the lines taken. */
static int draw_narrowing(const struct screen *screen, const struct page *page, struct area area)
{
    struct pen pen = pen_at(area, 0);
    const struct scope *scope = &screen->scope;
    bool tasks = page->tab == VIEW_PROCS || page->tab == VIEW_THREADS;

    if (page->query->filter && page->chosen.filter && *page->chosen.filter)
        pen_printf(&pen, STYLE_ACCENT, " filter: %s ", page->chosen.filter);
    if (tasks && scope->user)
        pen_printf(&pen, STYLE_ACCENT, " user %s ", scope->user);
    if (tasks && scope->comm)
        pen_printf(&pen, STYLE_ACCENT, " named %s ", scope->comm);
    if (tasks && (scope->pids.count || scope->tids.count))
        pen_text(&pen, STYLE_ACCENT, " chosen ids only ");
    if (page->chosen.group)
        pen_printf(&pen, STYLE_ACCENT, " summed by %s ", page->chosen.group);
    if (!query_shows_sort(page->query))
        pen_printf(&pen, STYLE_ACCENT, " sorted by %s ",
                   catalog_metric(page->query->catalog, page->query->sort)->name);
    if (page->query->frozen.count)
        pen_text(&pen, STYLE_ACCENT, " order frozen ");
    if (pen.x == area.left)
        return 0;
    pen_printf(&pen, STYLE_DIM, " %zu row%s", page->query->rows.count,
               page->query->rows.count == 1 ? "" : "s");
    return 1;
}

/* The last hint is always shown, and the others as far as they fit. */
static void draw_hints(struct pen *pen, const char *hints)
{
    struct words entries = { 0 };

    words_split(&entries, hints, '\n');
    for (size_t i = 0; i < entries.count; i++) {
        char *meaning = entries.items[i];
        int reserved =
            i + 1 < entries.count ? (int)strlen(entries.items[entries.count - 1]) + 2 : 0;

        if ((int)strlen(meaning) + 2 + reserved > pen_room(pen))
            continue;
        pen_printf(pen, STYLE_BOLD, " %s", strsep(&meaning, "\t"));
        pen_printf(pen, STYLE_DIM, " %s ", meaning ? meaning : "");
    }
    words_free(&entries);
}

static void draw_last_line(struct screen *screen, const struct panel *panel, struct pen pen)
{
    struct buffer hints = { 0 };

    if (!panel)
        actions_add_hints(&hints, screen);
    if (screen->prompt.question)
        prompt_draw(&screen->prompt, &pen);
    else if (!screen->message)
        draw_hints(&pen, panel ? panel->hints : hints.data);
    buffer_free(&hints);
}

/* A message wraps, since its remedy comes last. Returns the lines that it takes. */
static int draw_message(const char *text, unsigned style, struct area area)
{
    int room = MAX(area.width - 1, 4), most = MIN(area.height, LONGEST_MESSAGE), lines = 0;
    const char *starts[LONGEST_MESSAGE];
    size_t lengths[LONGEST_MESSAGE];
    struct buffer safe = { 0 };

    text_display(&safe, text, (room + 1) * LONGEST_MESSAGE);
    for (text = buffer_text(&safe); *text && lines < most; lines++) {
        starts[lines] = text;
        lengths[lines] = text_line_length(text, room);
        text += lengths[lines] + (text[lengths[lines]] == ' ');
    }
    for (int line = 0; line < lines; line++) {
        struct pen pen = pen_at(area, area.height - lines + line);

        pen_printf(&pen, style, " %.*s", (int)lengths[line], starts[line]);
    }
    buffer_free(&safe);
    return lines;
}

static void draw_bottom(struct screen *screen, const struct panel *panel, struct area *rest)
{
    if (screen->message && !screen->prompt.question) {
        take_bottom(rest, draw_message(screen->message,
                                       screen->message_is_error ? STYLE_ALERT : STYLE_GOOD, *rest));
        return;
    }
    draw_last_line(screen, panel,
                   pen_at(take_bottom(rest, rest->height > 2 || screen->prompt.question), 0));
    if (screen->prompt.question)
        take_bottom(rest, draw_message(screen->prompt.problem.message, STYLE_ALERT, *rest));
}

void screen_draw(struct screen *screen)
{
    struct area rest = terminal_begin();
    struct panel *panel =
        screen->panels.count ? screen->panels.items[screen->panels.count - 1] : NULL;
    struct page *page = screen_page(screen);
    bool roomy = rest.height >= SMALLEST_WITH_HEADER;

    draw_bottom(screen, panel, &rest);
    take_bottom(&rest, timeline_draw(screen, rest));
    if (roomy)
        take_top(&rest, header_draw(screen, rest));

    struct pen line = pen_at(take_top(&rest, rest.height > 3), 0);
    if (panel || screen->opened.count)
        draw_path(screen, &line);
    else
        draw_tabs(screen, &line);
    if (panel) {
        panel->draw(panel, screen, rest);
    } else {
        take_top(&rest, roomy ? draw_narrowing(screen, page, rest) : 0);
        table_draw(screen, page, rest);
    }
    terminal_show();
    query_demand(page->query, false, &screen->focus);
    replace_text(&screen->focus.events, screen->counters.events);
    if (screen->services->focus)
        screen->services->focus(screen->services->context, &screen->focus);
    focus_free(&screen->focus);
}
