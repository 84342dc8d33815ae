/* The screen's life: set-up, the event loop, and the state that the other files share. */
#include "ui/screen.h"

#include "base/thread.h"
#include "ui/actions.h"

const struct frame *screen_frame(const struct screen *screen)
{
    static const struct frame nothing;
    const struct frame *frame = cursor_frame(screen->cursor);

    return frame ? frame : &nothing;
}

struct page *screen_page(struct screen *screen)
{
    struct page *page = screen->opened.count ? screen->opened.items[screen->opened.count - 1]
                                             : screen->tabs[screen->tab];

    page_refresh(page, screen_frame(screen));
    return page;
}

struct value screen_host_value(const struct screen *screen, const char *column)
{
    return evaluate_named(screen->host_columns, screen_frame(screen), HOST_ROW, column);
}

/* A choice that this frame's schema cannot satisfy gives way to the view's defaults. */
static void rescope_page(struct screen *screen, struct page *page)
{
    const struct schema *schema = &screen_frame(screen)->schema;
    struct error error;

    if (page_configure(page, &page->chosen, &screen->scope, schema, &error))
        return;
    screen_complain(screen, "%s: %s", views[page->tab].name, error.message);
    replace_text(&page->condition, NULL);
    page_configure(page, &(struct view_settings){ .tree = page->chosen.tree }, &screen->scope,
                   schema, &error);
}

void screen_rescope(struct screen *screen)
{
    replace_text(&screen->scope.cgroup, screen->attachment.path);
    for (int tab = 0; tab < TAB_COUNT; tab++)
        rescope_page(screen, screen->tabs[tab]);
    ARRAY_EACH(page, &screen->opened)
        rescope_page(screen, *page);
}

void screen_moved(struct screen *screen)
{
    for (int tab = 0; tab < TAB_COUNT; tab++)
        screen->tabs[tab]->stale = true;
    ARRAY_EACH(page, &screen->opened)
        (*page)->stale = true;
    if (attachment_follow(&screen->attachment, screen_frame(screen)))
        screen_rescope(screen);
    counters_follow(screen);
}

PRINTF(3, 0)
static void set_message(struct screen *screen, bool is_error, const char *format, va_list arguments)
{
    struct buffer text = { 0 };

    buffer_vprintf(&text, format, arguments);
    free(screen->message);
    screen->message = buffer_take(&text);
    screen->message_is_error = is_error;
}

void screen_say(struct screen *screen, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    set_message(screen, false, format, arguments);
    va_end(arguments);
}

void screen_complain(struct screen *screen, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    set_message(screen, true, format, arguments);
    va_end(arguments);
}

void screen_show(struct screen *screen, struct panel *panel)
{
    ARRAY_PUSH(&screen->panels, panel);
}

void screen_close_panel(struct screen *screen)
{
    struct panel *panel = screen->panels.items[--screen->panels.count];

    panel->close(panel, screen);
}

static void handle(struct screen *screen, struct input input)
{
    struct panel *panel =
        screen->panels.count ? screen->panels.items[screen->panels.count - 1] : NULL;

    if (input.key == INPUT_OTHER)
        return;
    replace_text(&screen->message, NULL);
    if (screen->prompt.question)
        prompt_input(screen, input);
    else if (!panel || !panel->input(panel, screen, input))
        actions_handle(screen, input);
}

static void loop(struct screen *screen, struct terminal *terminal)
{
    struct tape *tape = screen->start->tape;
    const struct services *services = screen->services;

    while (!screen->quit) {
        struct pollfd waits[] = { { terminal_descriptor(terminal), POLLIN, 0 },
                                  { tape->bell, POLLIN, 0 } };
        struct input input;

        screen->wake_at = NEVER;
        travel_advance(screen);
        screen_draw(screen);
        if (screen->start->exit_at_end && !tape->extent(tape).growing)
            return;
        if (!services->wait(services->context, waits, COUNT_OF(waits), screen->wake_at) ||
            (waits[0].revents && terminal_lost(terminal)))
            return;
        if (waits[1].revents)
            bell_silence(tape->bell);
        while (!screen->quit && terminal_read(&input))
            handle(screen, input);
    }
}

static bool set_up(struct screen *screen, struct error *error)
{
    const struct ui_start *start = screen->start;

    screen->cursor = cursor_create(start->tape);
    screen->host_columns = catalog_create(ENTITY_HOST);
    screen->cgroup_columns = catalog_create(ENTITY_CGROUP);
    screen->tab = start->settings->tab;
    scope_copy(&screen->scope, start->scope);
    for (int tab = 0; tab < TAB_COUNT; tab++)
        screen->tabs[tab] = page_create(tab, &start->settings->views[tab]);
    if (!travel_begin(screen, error) ||
        (start->cgroup &&
         !attachment_set(&screen->attachment, screen_frame(screen), start->cgroup, error)))
        return false;
    replace_text(&screen->scope.cgroup, screen->attachment.path);

    struct page *first = screen->tabs[screen->tab];
    if (start->settings->insisted &&
        !page_configure(first, &start->settings->views[screen->tab], &screen->scope,
                        &screen_frame(screen)->schema, error))
        return false;
    screen_rescope(screen);
    if (start->verdicts)
        findings_replace(screen, start->verdicts);
    if (start->notice)
        screen_complain(screen, "%s", start->notice);
    return true;
}

static void tear_down(struct screen *screen)
{
    while (screen->panels.count)
        screen_close_panel(screen);
    ARRAY_FREE(&screen->panels);
    ARRAY_EACH(page, &screen->opened)
        page_free(*page);
    ARRAY_FREE(&screen->opened);
    for (int tab = 0; tab < TAB_COUNT; tab++)
        page_free(screen->tabs[tab]);
    prompt_close(&screen->prompt);
    pick_free(&screen->subject);
    focus_free(&screen->focus);
    attachment_clear(&screen->attachment);
    scope_free(&screen->scope);
    catalog_free(screen->host_columns);
    catalog_free(screen->cgroup_columns);
    travel_free(&screen->travel);
    cursor_free(screen->cursor);
    free(screen->counters.events);
    cursor_free(screen->verdicts);
    free(screen->message);
}

bool ui_run(const struct ui_start *start, struct error *error)
{
    struct screen screen = { .start = start, .services = start->services };
    struct terminal *terminal =
        set_up(&screen, error) ? terminal_open(start->settings->mouse, error) : NULL;
    bool opened = terminal;

    if (opened)
        loop(&screen, terminal);
    terminal_close(terminal);
    tear_down(&screen);
    return opened;
}
