/* The header while attached to a cgroup, which measures against that cgroup's limits. */
#include "model/format.h"
#include "ui/header.h"

struct attached {
    struct screen *screen;
    uint32_t row;
    struct area area;
};

static struct value value_of(const struct attached *attached, const char *column)
{
    return evaluate_named(attached->screen->cgroup_columns, screen_frame(attached->screen),
                          attached->row, column);
}

static void draw_cpu(const struct attached *attached, struct pen *pen)
{
    struct value used = value_of(attached, "cpu"), limit = value_of(attached, "cpu_limit");
    struct value throttled = value_of(attached, "cpu_throttled"),
                 cpus = screen_host_value(attached->screen, "cpus");

    cpus.number *= 100;
    pen_text(pen, STYLE_BOLD, " CPU  ");
    header_draw_bar(pen, used, value_known(limit) ? limit : cpus,
                    header_graph_width(attached->area));
    pen_figure(pen, "", used, PERCENT, "%", STYLE_BOLD);
    if (value_known(limit)) {
        pen_printf(pen, STYLE_DIM, " of %.0f%%", limit.number);
        pen_figure(pen, "throttled", throttled, PERCENT, "%", style_by_level(throttled, 5, 25));
    } else {
        pen_text(pen, STYLE_DIM, limit.state == NOT_APPLICABLE ? ", no limit" : ", limit unknown");
    }
}

static void draw_memory(const struct attached *attached, struct pen *pen)
{
    struct value used = value_of(attached, "mem_working_set"),
                 limit = value_of(attached, "mem_limit");
    struct value kills = value_of(attached, "oom_kills");

    pen_text(pen, STYLE_BOLD, "MEM ");
    header_draw_bar(pen, used,
                    value_known(limit) ? limit : screen_host_value(attached->screen, "mem_total"),
                    header_graph_width(attached->area));
    pen_figure(pen, "", used, BYTES, "", STYLE_BOLD);
    if (value_known(limit))
        pen_printf(pen, STYLE_DIM, " of %s", brief(limit.number, BYTES).text);
    else if (limit.state == NOT_APPLICABLE)
        pen_text(pen, STYLE_DIM, ", no limit");
    pen_figure(pen, "OOM", kills, NUMBER, "", style_by_level(kills, 1, 1));
}

int attached_draw(struct screen *screen, struct area area)
{
    const struct frame *frame = screen_frame(screen);
    const struct attached attached = {
        screen, table_find(&frame->tables[ENTITY_CGROUP], screen->attachment.key), area
    };
    struct pen left = pen_at(area, 0), right;

    if (!screen->attachment.path)
        return 0;
    map_put(&screen->focus.rows[ENTITY_CGROUP], screen->attachment.key);

    struct value container = value_of(&attached, "container");
    pen_printf(&left, STYLE_BOLD, " ATTACHED %.48s",
               container.text ? container.text : screen->attachment.path);
    if (attached.row == NO_ROW)
        pen_text(&left, STYLE_WARNING, "  does not exist at this time");
    pen_figure(&left, "tasks", value_of(&attached, "tasks"), NUMBER, "", STYLE_PLAIN);
    pen_figure(&left, "host CPU", screen_host_value(screen, "cpu"), PERCENT, "%",
               style_by_level(screen_host_value(screen, "cpu"), 80, 95));
    header_halves(area, 1, &left, &right);
    draw_cpu(&attached, &left);
    draw_memory(&attached, &right);
    header_halves(area, 2, &left, &right);
    pen_text(&left, STYLE_BOLD, " DISK");
    pen_figure(&left, "read", value_of(&attached, "io_read"), BYTES, "/s", STYLE_PLAIN);
    pen_figure(&left, "write", value_of(&attached, "io_write"), BYTES, "/s", STYLE_PLAIN);
    header_draw_pressure(&right, screen->cgroup_columns, frame, attached.row);
    return 3;
}
