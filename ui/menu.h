/* A panel that lists choices. Typing narrows the list. */
#pragma once

#include "ui/screen.h"

struct menu_item {
    char *name, *help;
    bool ticked;
};

struct menu;

/* The menu is closed by then, and the items last until this returns. `chosen` is under the cursor.
 */
typedef void menu_done(struct screen *screen, const struct menu_item *items, size_t count,
                       const struct menu_item *chosen);

/* With `ticks`, Space ticks items and < and > move them. The screen owns the menu. */
struct menu *menu_open(struct screen *screen, const char *title, bool ticks, menu_done *done);
void menu_add(struct menu *menu, const char *name, const char *help, bool ticked);
