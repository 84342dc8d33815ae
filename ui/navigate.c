/* Getting about: tabs, the cursor, opening rows, and attaching. */
#include <string.h>

#include "ui/actions.h"

enum { WHEEL_ROWS = 3 };

bool input_moves(struct input input, long count, long page, long *index)
{
    const long steps[][2] = {
        { INPUT_UP, -1 },
        { INPUT_DOWN, 1 },
        { INPUT_WHEEL_UP, -WHEEL_ROWS },
        { INPUT_WHEEL_DOWN, WHEEL_ROWS },
        { INPUT_PAGE_UP, -page },
        { INPUT_PAGE_DOWN, page },
        { INPUT_HOME, -count },
        { INPUT_END, count },
    };

    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        if (steps[i][0] == input.key) {
            *index = CLAMP(*index + steps[i][1], 0, count - 1);
            return true;
        }
    }
    return false;
}

void navigate_to_tab(struct screen *screen, int tab)
{
    while (screen->panels.count)
        screen_close_panel(screen);
    while (screen->opened.count)
        page_free(screen->opened.items[--screen->opened.count]);
    screen->tab = tab;
}

void act_tab(struct screen *screen, struct input input)
{
    int step = input.key == INPUT_TAB ? 1 : TAB_COUNT - 1;

    navigate_to_tab(screen, input.key >= '1' && input.key <= '6'
                                ? input.key - '1'
                                : (screen->tab + step) % TAB_COUNT);
}

void act_threads(struct screen *screen, struct input input UNUSED)
{
    navigate_to_tab(screen, screen->tab == VIEW_THREADS ? VIEW_PROCS : VIEW_THREADS);
}

void act_move(struct screen *screen, struct input input)
{
    struct page *page = screen_page(screen);
    long index = (long)page->index;

    input_moves(input, (long)page->query->rows.count, MAX(page->area.height - 1, 1), &index);
    page_select(page, index);
}

void act_sideways(struct screen *screen, struct input input)
{
    struct page *page = screen_page(screen);

    page->sideways =
        input.key == INPUT_LEFT ? MAX(page->sideways - 1, 0) : page->sideways + page->more_on_right;
}

void act_click(struct screen *screen, struct input input)
{
    struct page *page = screen_page(screen);
    int line = input.y - page->area.top, tab = 0;
    size_t row = page->top + line - 1;

    if (timeline_click(screen, input))
        return;
    if (input.y == screen->tabs_y) {
        while (tab < TAB_COUNT - 1 && input.x >= screen->tab_ends[tab])
            tab++;
        navigate_to_tab(screen, input.x < screen->tab_ends[tab] ? tab : screen->tab);
    } else if (line == 0) {
        ARRAY_EACH(slot, &page->slots)
            if (input.x >= slot->x && input.x < slot->x + slot->width && slot->column != NO_COLUMN)
                arrange_sort_by(screen, slot->column);
    } else if (line > 0 && line < page->area.height && row < page->query->rows.count) {
        if (page->pinned && row == page->index)
            act_open(screen, input);
        else
            page_select(page, (long)row);
    }
}

/* A new page starts as its tab is set up, narrowed as far as the page that it was opened from. */
static struct page *page_below(const struct screen *screen, const struct page *above, int tab)
{
    struct page *page = page_create(tab, &screen->tabs[tab]->chosen);

    if (page->chosen.group)
        view_settings_free(&page->chosen);
    replace_text(&page->chosen.filter, NULL);
    replace_text(&page->cgroup, above->cgroup);
    page->pid = above->pid;
    return page;
}

static void push(struct screen *screen, struct page *page)
{
    struct error error;

    if (page_configure(page, &page->chosen, &screen->scope, &screen_frame(screen)->schema,
                       &error)) {
        ARRAY_PUSH(&screen->opened, page);
    } else {
        screen_complain(screen, "%s", error.message);
        page_free(page);
    }
}

static void open_sum(struct screen *screen, const struct page *above)
{
    const char *column = catalog_metric(above->query->catalog, above->query->group)->name;
    struct value value = page_value(above, column);
    struct page *page = page_below(screen, above, above->tab);
    char *quoted = value.text ? expression_quote(value.text) : NULL;

    if (quoted)
        page->condition = format_text("%s == %s", column, quoted);
    else if (value_known(value))
        page->condition = format_text("%s == %.17g", column, value.number);
    else
        page->condition = format_text("not applies(%s)", column);
    page->title = value_known(value) ? copy_text(page->condition) : format_text("no %s", column);
    push(screen, page);
    free(quoted);
}

void act_open(struct screen *screen, struct input input)
{
    struct page *above = screen_page(screen);
    struct pick pick = { 0 };

    if (!page_has_selection(above))
        return;
    page_select(above, (long)above->index);
    if (above->query->group != NO_COLUMN) {
        open_sum(screen, above);
    } else if (above->tab != VIEW_CGROUPS && above->tab != VIEW_PROCS) {
        act_details(screen, input);
    } else if (screen_pick(screen, &pick)) {
        struct page *page = page_below(screen, above, pick.cgroup ? VIEW_PROCS : VIEW_THREADS);

        page->title = copy_text(pick.name);
        if (pick.cgroup)
            replace_text(&page->cgroup, pick.cgroup);
        else
            page->pid = (pid_t)pick.key.id;
        push(screen, page);
    }
    pick_free(&pick);
}

void act_back(struct screen *screen, struct input input UNUSED)
{
    struct page *page = screen_page(screen);

    if (screen->panels.count) {
        screen_close_panel(screen);
    } else if (page->chosen.filter) {
        replace_text(&page->chosen.filter, NULL);
        screen_rescope(screen);
    } else if (screen->opened.count) {
        page_free(screen->opened.items[--screen->opened.count]);
    } else {
        page->pinned = false;
        page->index = 0;
    }
}

void act_fold(struct screen *screen, struct input input)
{
    struct page *page = screen_page(screen);

    if (!page->query->tree)
        screen_complain(screen, "only a tree folds; F5 shows one");
    if (!page->query->tree || !page_has_selection(page))
        return;
    page_select(page, (long)page->index);
    if (input.key == '-')
        map_put(&page->query->folded, page->selected);
    else
        map_remove(&page->query->folded, page->selected);
    page->stale = true;
}

bool navigate_attach(struct screen *screen, const char *name)
{
    struct error error;

    if (!attachment_set(&screen->attachment, screen_frame(screen), name, &error)) {
        screen_complain(screen, "%s", error.message);
        return false;
    }
    navigate_to_tab(screen, screen->tab);
    screen_rescope(screen);
    return true;
}

/* By the container's name where that means the same cgroup, so that a restart is followed. */
void act_attach(struct screen *screen, struct input input UNUSED)
{
    const struct page *page = screen_page(screen);
    const char *path = page_value(page, "cgroup").text,
               *container = page_value(page, "container").text;
    struct attachment named = { 0 };
    struct error ignored;

    if (!path) {
        screen_complain(screen, "select a row that has a cgroup, to attach to it");
        return;
    }

    bool same = container && attachment_set(&named, screen_frame(screen), container, &ignored) &&
                strcmp(named.path, path) == 0;
    attachment_clear(&named);
    navigate_attach(screen, same ? container : path);
}

void act_detach(struct screen *screen, struct input input UNUSED)
{
    attachment_clear(&screen->attachment);
    screen_rescope(screen);
}
