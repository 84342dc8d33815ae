#include "ui/menu.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"

enum { WIDEST_NAME = 48, LONGEST_SEARCH = 64 };

typedef ARRAY(struct menu_item) item_list;

struct menu {
    struct panel panel;
    char *title;
    bool ticks;
    menu_done *done;
    item_list items;
    ARRAY(size_t) shown;
    struct buffer search;
    long index, top;
    struct area area;
};

enum match { WHOLE_WORD, IN_NAME, IN_HELP, NO_MATCH };

/* A signal's help starts with its number, which is as good as its name. */
static enum match match(const struct menu_item *item, const char *search)
{
    if (strcasecmp(item->name, search) == 0 ||
        (isdigit((unsigned char)*search) && text_starts_with(item->help, search) &&
         item->help[strlen(search)] == ':'))
        return WHOLE_WORD;
    return strcasestr(item->name, search)   ? IN_NAME
           : strcasestr(item->help, search) ? IN_HELP
                                            : NO_MATCH;
}

static void apply_search(struct menu *menu)
{
    menu->shown.count = 0;
    for (enum match wanted = WHOLE_WORD; wanted < NO_MATCH; wanted++)
        for (size_t i = 0; i < menu->items.count; i++)
            if (match(&menu->items.items[i], buffer_text(&menu->search)) == wanted)
                ARRAY_PUSH(&menu->shown, i);
    menu->index = 0;
}

void menu_add(struct menu *menu, const char *name, const char *help, bool ticked)
{
    ARRAY_PUSH(&menu->shown, menu->items.count);
    ARRAY_PUSH(&menu->items, (struct menu_item){ copy_text(name), copy_text(help), ticked });
}

static struct menu_item *item_at(const struct menu *menu, long index)
{
    return index >= 0 && (size_t)index < menu->shown.count
               ? &menu->items.items[menu->shown.items[index]]
               : NULL;
}

static void draw_menu(struct panel *panel, struct screen *screen UNUSED, struct area area)
{
    struct menu *menu = (struct menu *)panel;
    struct pen search = pen_at(area, 0);
    int width = 0;

    pen_printf(&search, menu->search.length ? STYLE_ACCENT : STYLE_DIM, " %s",
               menu->search.length ? menu->search.data : "Type to narrow the list.");
    if (!menu->shown.count)
        pen_text(&search, STYLE_DIM, "  matches nothing");
    menu->area = (struct area){ area.top + 1, area.left, MAX(area.height - 1, 0), area.width };
    menu->top = CLAMP(menu->top, MAX(menu->index - menu->area.height + 1, 0), menu->index);
    ARRAY_EACH(item, &menu->items)
        width = MAX(width, text_display(NULL, item->name, WIDEST_NAME));
    for (int line = 0; line < menu->area.height && item_at(menu, menu->top + line); line++) {
        const struct menu_item *item = item_at(menu, menu->top + line);
        unsigned style = menu->top + line == menu->index ? STYLE_INVERSE : STYLE_PLAIN;
        struct pen pen = pen_at(menu->area, line);

        pen_text(&pen, style, !menu->ticks ? " " : item->ticked ? " [x] " : " [ ] ");
        pen_field(&pen, style, item->name, width + 2, false);
        pen_field(&pen, style ? style : STYLE_DIM, item->help, pen_room(&pen), false);
    }
}

static void free_items(item_list *items)
{
    ARRAY_EACH(item, items) {
        free(item->name);
        free(item->help);
    }
    ARRAY_FREE(items);
}

static void finish(struct menu *menu, struct screen *screen)
{
    const struct menu_item *chosen = item_at(menu, menu->index);
    item_list items = menu->items;
    menu_done *done = menu->done;

    if (!chosen)
        return;
    menu->items = (item_list){ 0 };
    screen_close_panel(screen);
    done(screen, items.items, items.count, chosen);
    free_items(&items);
}

static void shift(struct menu *menu, int step)
{
    struct menu_item *item = item_at(menu, menu->index), *other = item_at(menu, menu->index + step);

    if (!item || !other)
        return;

    struct menu_item moved = *item;
    *item = *other;
    *other = moved;
    menu->index += step;
}

static bool menu_input(struct panel *panel, struct screen *screen, struct input input)
{
    struct menu *menu = (struct menu *)panel;
    long clicked = menu->top + input.y - menu->area.top;

    if (input.key == INPUT_CLICK && input.y >= menu->area.top && item_at(menu, clicked)) {
        menu->index = clicked;
        input.key = menu->ticks ? ' ' : INPUT_ENTER;
    }
    if (input.key == INPUT_ENTER) {
        finish(menu, screen);
    } else if (menu->ticks && input.key == ' ') {
        if (item_at(menu, menu->index))
            item_at(menu, menu->index)->ticked ^= true;
    } else if (menu->ticks && (input.key == '<' || input.key == '>')) {
        shift(menu, input.key == '<' ? -1 : 1);
    } else if (input.key >= ' ' && input.key < INPUT_UP) {
        if (input.key == INPUT_BACKSPACE)
            buffer_truncate(&menu->search, MAX(menu->search.length, 1) - 1);
        else if (menu->search.length < LONGEST_SEARCH)
            buffer_add_byte(&menu->search, input.key);
        apply_search(menu);
    } else {
        return input_moves(input, (long)menu->shown.count, menu->area.height, &menu->index);
    }
    return true;
}

static void close_menu(struct panel *panel, struct screen *screen UNUSED)
{
    struct menu *menu = (struct menu *)panel;

    free_items(&menu->items);
    ARRAY_FREE(&menu->shown);
    buffer_free(&menu->search);
    free(menu->title);
    free(menu);
}

struct menu *menu_open(struct screen *screen, const char *title, bool ticks, menu_done *done)
{
    struct menu *menu = NEW(struct menu);

    menu->title = copy_text(title);
    menu->ticks = ticks;
    menu->done = done;
    menu->panel = (struct panel){ draw_menu, menu_input, close_menu, menu->title,
                                  ticks ? "Space\ttick\n< >\tmove\nEnter\tapply\nEsc\tcancel"
                                        : "Enter\tchoose\nEsc\tcancel" };
    screen_show(screen, &menu->panel);
    return menu;
}
