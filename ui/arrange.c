/* How a page is arranged: its order, filter, columns, tree and sums. */
#include <string.h>

#include "ui/actions.h"
#include "ui/menu.h"

/* Sets one of the page's choices, given by its offset, if the query takes it. */
static bool choose(struct screen *screen, size_t offset, const char *text, struct error *error)
{
    struct page *page = screen_page(screen);
    struct view_settings chosen = { 0 };

    view_settings_copy(&chosen, &page->chosen);
    replace_text((char **)((char *)&chosen + offset), text);
    /* The columns of single rows do not suit sums, nor the other way round. */
    if (offset == offsetof(struct view_settings, group))
        replace_text(&chosen.columns, NULL);

    bool good = page_configure(page, &chosen, &screen->scope, &screen_frame(screen)->schema, error);
    view_settings_free(&chosen);
    return good;
}

static void choose_or_complain(struct screen *screen, size_t offset, const char *text)
{
    struct error error;

    if (!choose(screen, offset, text, &error))
        screen_complain(screen, "%s", error.message);
}

static void sort(struct screen *screen, const char *sign, const char *column)
{
    char *text = format_text("%s%s", sign, column);

    query_freeze(screen_page(screen)->query, false);
    choose_or_complain(screen, offsetof(struct view_settings, sort), text);
    free(text);
}

void arrange_sort_by(struct screen *screen, int column)
{
    const struct query *query = screen_page(screen)->query;

    if (column != NO_COLUMN)
        sort(screen,
             column != query->sort ? ""
             : query->descending   ? "+"
                                   : "-",
             catalog_metric(query->catalog, column)->name);
}

void act_sort(struct screen *screen, struct input input)
{
    const char *column = input.key == 'c' ? "cpu" : input.key == 'm' ? "mem" : "block";

    if (catalog_find(screen_page(screen)->query->catalog, column, NULL) == NO_COLUMN)
        screen_complain(screen, "this view has no %s to sort by", column);
    else
        sort(screen, "", column);
}

void act_sort_next(struct screen *screen, struct input input)
{
    const struct query *query = screen_page(screen)->query;
    size_t count = query->columns.count, at = 0;

    while (at < count && query->columns.items[at] != query->sort)
        at++;
    if (count > 1 || at < count)
        arrange_sort_by(
            screen,
            query->columns
                .items[at == count ? 0 : (at + (input.key == '>' ? 1 : count - 1)) % count]);
}

void act_invert(struct screen *screen, struct input input UNUSED)
{
    arrange_sort_by(screen, screen_page(screen)->query->sort);
}

static bool set_filter(struct screen *screen, const char *text, struct error *error)
{
    return choose(screen, offsetof(struct view_settings, filter),
                  text[strspn(text, " ")] ? text : NULL, error);
}

void act_filter(struct screen *screen, struct input input UNUSED)
{
    const char *filter = screen_page(screen)->chosen.filter;

    prompt_open(screen, "Filter:", filter ? filter : "", set_filter);
    screen->prompt.as_typed = true;
}

/* With nothing ticked, the view's own columns come back. */
static void set_columns(struct screen *screen, const struct menu_item *items, size_t count,
                        const struct menu_item *chosen UNUSED)
{
    struct buffer list = { 0 };

    for (size_t i = 0; i < count; i++)
        if (items[i].ticked)
            buffer_printf(&list, "%s%s", list.length ? "," : "", items[i].name);
    choose_or_complain(screen, offsetof(struct view_settings, columns), list.data);
    buffer_free(&list);
}

/* Those on screen come first, ticked. */
static void list_columns(struct menu *menu, const struct query *query)
{
    struct vocabulary names = catalog_names(query->catalog);
    bool *shown = allocate(names.count, sizeof *shown);

    ARRAY_EACH(column, &query->columns) {
        menu_add(menu, names.columns[*column].name, names.columns[*column].help, true);
        shown[*column] = true;
    }
    for (size_t column = 0; column < names.count; column++)
        if (!shown[column] && !(names.columns[column].flags & HIDDEN))
            menu_add(menu, names.columns[column].name, names.columns[column].help, false);
    free(shown);
}

void act_columns(struct screen *screen, struct input input UNUSED)
{
    list_columns(menu_open(screen, "Columns", true, set_columns), screen_page(screen)->query);
}

static void set_sort(struct screen *screen, const struct menu_item *items UNUSED,
                     size_t count UNUSED, const struct menu_item *chosen)
{
    sort(screen, "", chosen->name);
}

void act_sort_menu(struct screen *screen, struct input input UNUSED)
{
    list_columns(menu_open(screen, "Sort by", false, set_sort), screen_page(screen)->query);
}

void act_tree(struct screen *screen, struct input input UNUSED)
{
    struct page *page = screen_page(screen);

    page->chosen.tree = !page->chosen.tree;
    screen_rescope(screen);
    if (page->chosen.tree && !page->query->tree) {
        page->chosen.tree = false;
        screen_complain(screen, "processes, cgroups and disks form trees; these rows do not");
    }
}

void act_sum(struct screen *screen, struct input input UNUSED)
{
    static const char *const cycle[] = { "user", "comm", "container" };
    const struct page *page = screen_page(screen);
    size_t next = 0;

    while (page->chosen.group && next < COUNT_OF(cycle) &&
           strcmp(cycle[next++], page->chosen.group) != 0)
        continue;
    while (next < COUNT_OF(cycle) && page->query->view->summed_columns &&
           catalog_find(page->query->catalog, cycle[next], NULL) == NO_COLUMN)
        next++;
    choose_or_complain(screen, offsetof(struct view_settings, group),
                       next < COUNT_OF(cycle) ? cycle[next] : NULL);
}

void act_freeze(struct screen *screen, struct input input UNUSED)
{
    struct page *page = screen_page(screen);

    query_freeze(page->query, !page->query->frozen.count);
    page->stale = true;
}

void act_save_settings(struct screen *screen, struct input input UNUSED)
{
    struct settings settings = { .tab = screen->tab, .mouse = screen->start->settings->mouse };
    struct error error;

    for (int tab = 0; tab < TAB_COUNT; tab++)
        settings.views[tab] = screen->tabs[tab]->chosen;
    if (screen->services->save_settings(&settings, &error))
        screen_say(screen, "Settings saved.");
    else
        screen_complain(screen, "%s", error.message);
}
