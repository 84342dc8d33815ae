/* The header while attached to a cgroup or inside a container: it measures against their limits. */
#include <math.h>
#include <string.h>

#include "model/format.h"
#include "ui/header.h"

enum { NET_WIDTH = 26 };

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

/* The bar shows how full the limit is, which under an ancestor's is more than this group's share.
 */
static void draw_bar(const struct attached *attached, struct pen *pen, const char *limit_used,
                     struct value used, struct value machine)
{
    struct value share = value_of(attached, limit_used);

    header_draw_bar(pen, value_known(share) ? share : used,
                    value_known(share) ? value_number(100) : machine,
                    header_graph_width(attached->area));
}

static void draw_cpu(const struct attached *attached, struct pen *pen)
{
    struct value used = value_of(attached, "cpu"), limit = value_of(attached, "cpu_limit");
    struct value throttled = value_of(attached, "cpu_throttled"),
                 cpus = screen_host_value(attached->screen, "cpus");

    cpus.number *= 100;
    pen_text(pen, STYLE_BOLD, " CPU  ");
    draw_bar(attached, pen, "cpu_limit_used", used, cpus);
    pen_figure(pen, "", used, PERCENT, "%", STYLE_BOLD);
    if (value_known(limit)) {
        pen_printf(pen, STYLE_DIM, " of %g%%", round(limit.number * 10) / 10);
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
    draw_bar(attached, pen, "mem_limit_used", used,
             screen_host_value(attached->screen, "mem_total"));
    pen_figure(pen, "", used, BYTES, "", STYLE_BOLD);
    if (value_known(limit))
        pen_printf(pen, STYLE_DIM, " of %s", brief(limit.number, BYTES).text);
    else if (limit.state == NOT_APPLICABLE)
        pen_text(pen, STYLE_DIM, ", no limit");
    pen_figure(pen, "OOM", kills, NUMBER, "", style_by_level(kills, 1, 1));
}

/* The host's load stands here so that a throttled container is not taken for a saturated host. */
static void draw_identity(const struct attached *attached, struct pen *pen)
{
    struct value host_cpu = screen_host_value(attached->screen, "cpu");
    struct value runtime = value_of(attached, "runtime"), path = value_of(attached, "cgroup");
    struct value culprit = value_of(attached, "throttled_by");
    struct value restarts = value_of(attached, "restarts"),
                 most = value_of(attached, "tasks_limit");

    if (attached->row == NO_ROW)
        pen_text(pen, STYLE_WARNING, "  does not exist at this time");
    if (runtime.text)
        pen_printf(pen, STYLE_DIM, " (%s)", runtime.text);
    pen_figure(pen, "tasks", value_of(attached, "tasks"), NUMBER, "", STYLE_PLAIN);
    if (value_known(most))
        pen_printf(pen, STYLE_DIM, " of %s", brief(most.number, NUMBER).text);
    if (value_known(restarts) && restarts.number > 0)
        pen_figure(pen, "restarts", restarts, NUMBER, "", STYLE_WARNING);
    pen_figure(pen, "host CPU", host_cpu, PERCENT, "%", style_by_level(host_cpu, 80, 95));
    if (culprit.text && path.text && strcmp(culprit.text, path.text) != 0)
        pen_printf(pen, STYLE_WARNING, "  throttled by %s", culprit.text);
}

static void draw_traffic(const struct attached *attached, struct pen *pen)
{
    struct value received = value_of(attached, "net_received");

    pen_text(pen, STYLE_BOLD, " DISK");
    pen_figure(pen, "read", value_of(attached, "io_read"), BYTES, "/s", STYLE_PLAIN);
    pen_figure(pen, "write", value_of(attached, "io_write"), BYTES, "/s", STYLE_PLAIN);
    if (!value_known(received) || pen_room(pen) < NET_WIDTH)
        return;
    pen_text(pen, STYLE_BOLD, "   NET");
    pen_figure(pen, "in", received, BYTES, "/s", STYLE_PLAIN);
    pen_figure(pen, "out", value_of(attached, "net_sent"), BYTES, "/s", STYLE_PLAIN);
}

int attached_draw(struct screen *screen, struct area area)
{
    const struct frame *frame = screen_frame(screen);
    const struct table *cgroups = &frame->tables[ENTITY_CGROUP];
    const struct attachment *attachment = &screen->attachment;
    const char *own = screen_host_value(screen, "container_cgroup").text;
    struct attached attached = { screen, NO_ROW, area };
    struct pen left = pen_at(area, 0), right;

    if (!attachment->path && !own)
        return 0;
    attached.row = attachment->path ? table_find(cgroups, attachment->key) : cgroup_row(frame, own);
    if (attached.row != NO_ROW)
        map_put(&screen->focus.rows[ENTITY_CGROUP], cgroups->keys[attached.row]);

    const char *name = attachment->path ? attachment->title : value_of(&attached, "container").text;
    pen_printf(&left, STYLE_BOLD, " %s %.64s", attachment->path ? "ATTACHED" : "INSIDE",
               name               ? name
               : attachment->path ? attachment->path
                                  : own);
    draw_identity(&attached, &left);
    header_halves(area, 1, &left, &right);
    draw_cpu(&attached, &left);
    draw_memory(&attached, &right);
    header_halves(area, 2, &left, &right);
    draw_traffic(&attached, &left);
    header_draw_pressure(&right, screen->cgroup_columns, frame, attached.row);
    return 3;
}
