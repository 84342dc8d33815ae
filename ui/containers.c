/* The picker of containers. */
#include <string.h>

#include "base/text.h"
#include "model/cell.h"
#include "model/format.h"
#include "ui/actions.h"
#include "ui/menu.h"

static void describe(struct screen *screen, uint32_t row, struct buffer *out)
{
    static const struct {
        const char *column, *before, *after;
        enum unit unit;
    } parts[] = {
        { "runtime", "", "  ", WORDS },
        { "cpu", "CPU ", "%  ", PERCENT },
        { "mem_working_set", "MEM ", "  ", BYTES },
        { "cgroup", "", "", WORDS },
    };

    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        struct value value =
            evaluate_named(screen->cgroup_columns, screen_frame(screen), row, parts[i].column);

        if (!value_known(value))
            continue;
        buffer_add_text(out, parts[i].before);
        format_value(out, value, parts[i].unit);
        buffer_add_text(out, parts[i].after);
    }
}

/* Two containers can have one name. The help then ends with the path that tells them apart. */
static void attach_to_chosen(struct screen *screen, const struct menu_item *items UNUSED,
                             size_t count UNUSED, const struct menu_item *chosen)
{
    const struct frame *frame = screen_frame(screen);
    const struct table *cgroups = &frame->tables[ENTITY_CGROUP];
    const char *name = chosen->name;
    row_list rows = { 0 };

    container_rows(frame, &rows);
    ARRAY_EACH(row, &rows) {
        const char *path = cell_text(cgroups, *row, table_column(cgroups, "cgroup"));
        const char *own = cell_text(cgroups, *row, table_column(cgroups, "container"));

        if (path && strcmp(own, chosen->name) == 0 && text_ends_with(chosen->help, path))
            name = path;
    }
    ARRAY_FREE(&rows);
    navigate_attach(screen, name);
}

void act_pick_container(struct screen *screen, struct input input UNUSED)
{
    const struct table *cgroups = &screen_frame(screen)->tables[ENTITY_CGROUP];
    struct buffer help = { 0 };
    row_list rows = { 0 };

    container_rows(screen_frame(screen), &rows);
    if (!rows.count) {
        screen_say(screen, "there are no containers; 'a' attaches to any row's cgroup");
        return;
    }

    struct menu *menu = menu_open(screen, "Attach to a container", false, attach_to_chosen);
    ARRAY_EACH(row, &rows) {
        buffer_clear(&help);
        describe(screen, *row, &help);
        menu_add(menu, cell_text(cgroups, *row, table_column(cgroups, "container")),
                 buffer_text(&help), false);
    }
    buffer_free(&help);
    ARRAY_FREE(&rows);
}
