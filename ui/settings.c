#include "ui/settings.h"

void settings_init(struct settings *settings)
{
    *settings = (struct settings){ .tab = VIEW_PROCS, .mouse = true };
    settings->views[VIEW_CGROUPS].tree = true;
    settings->views[VIEW_DISKS].tree = true;
}

void settings_free(struct settings *settings)
{
    for (int tab = 0; tab < TAB_COUNT; tab++)
        view_settings_free(&settings->views[tab]);
}

void view_settings_copy(struct view_settings *to, const struct view_settings *from)
{
    replace_text(&to->columns, from->columns);
    replace_text(&to->sort, from->sort);
    replace_text(&to->filter, from->filter);
    replace_text(&to->group, from->group);
    to->tree = from->tree;
}

void view_settings_free(struct view_settings *settings)
{
    view_settings_copy(settings, &(struct view_settings){ 0 });
}
