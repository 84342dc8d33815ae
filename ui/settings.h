/* What the config file and the command line choose for the screen. */
#pragma once

#include "query/view.h"

enum { TAB_COUNT = VIEW_HOST };

/* Owns its texts, which are NULL for the view's default. */
struct view_settings {
    char *columns, *sort, *filter, *group;
    bool tree;
};

struct settings {
    int tab;
    bool mouse;
    bool insisted; /* the command line chose for the first tab, so that a bad choice is fatal */
    struct view_settings views[TAB_COUNT];
};

void settings_init(struct settings *settings);
void settings_free(struct settings *settings);
void view_settings_copy(struct view_settings *to, const struct view_settings *from);
void view_settings_free(struct view_settings *settings);
