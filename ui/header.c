/* The lines at the top: the machine at a glance. */
#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "model/cell.h"
#include "model/format.h"
#include "ui/actions.h"
#include "ui/header.h"

static void draw_title(struct screen *screen, struct pen pen)
{
    const struct frame *frame = screen_frame(screen);
    struct value name = screen_host_value(screen, "hostname"),
                 load = screen_host_value(screen, "load1");
    struct value self = screen_host_value(screen, "self_cpu");
    struct buffer text = { 0 };
    enum { SELF_WIDTH = 12 };

    pen_text(&pen, STYLE_BOLD, " hptop  ");
    pen_printf(&pen, STYLE_PLAIN, "%.24s  ", name.text ? name.text : "?");
    clock_format_local(&text, frame->stamp.wall,
                       screen->start->replay && pen.right >= 100 ? "%F %T " : "%T ");
    pen_text(&pen, STYLE_PLAIN, text.data);
    travel_draw_state(screen, &pen);

    int edge = pen.right;
    pen.right = MAX(edge - SELF_WIDTH, pen.x);
    if (value_known(load) && pen_room(&pen) >= 24) {
        pen_text(&pen, STYLE_DIM, "  load");
        pen_printf(&pen, STYLE_PLAIN, " %.1f %.1f %.1f", load.number,
                   screen_host_value(screen, "load5").number,
                   screen_host_value(screen, "load15").number);
    }
    pen_figure(&pen, "up", screen_host_value(screen, "uptime"), SECONDS, "", STYLE_PLAIN);
    pen_figure(&pen, "threads", screen_host_value(screen, "tasks"), NUMBER, "", STYLE_PLAIN);
    pen_figure(&pen, "running", screen_host_value(screen, "tasks_running"), NUMBER, "",
               STYLE_PLAIN);
    pen_figure(&pen, "blocked", screen_host_value(screen, "tasks_blocked"), NUMBER, "",
               STYLE_PLAIN);
    pen.right = edge;
    buffer_clear(&text);
    format_value(&text, self, PERCENT);
    pen_figure(&pen, "self", value_text(text.data), WORDS, value_known(self) ? "%" : "",
               STYLE_PLAIN);
    buffer_free(&text);
}

void header_halves(struct area area, int line, struct pen *left, struct pen *right)
{
    *left = *right = pen_at(area, line);
    if (area.width >= 60)
        left->right = MIN(left->right, area.left + area.width * 53 / 100);
    right->x = MIN(left->right + 1, right->right);
}

int header_graph_width(struct area area)
{
    return area.width < 100 ? 8 : MIN(area.width / 9, 40);
}

void header_draw_bar(struct pen *pen, struct value used, struct value total, int width)
{
    struct value share = value_known(used) && value_known(total)
                             ? value_ratio(used.number, total.number)
                             : value_unknown(UNREAD);
    unsigned style = style_by_level(share, 0.85, 0.95);
    struct buffer bar = { 0 };

    add_bar(&bar, value_known(share) ? share.number : NAN, width);
    pen_text(pen, style == STYLE_PLAIN ? STYLE_ACCENT : style, bar.data);
    buffer_free(&bar);
}

void header_draw_pressure(struct pen *pen, struct catalog *catalog, const struct frame *frame,
                          uint32_t row)
{
    static const char *const columns[][2] = { { "cpu", "pressure_cpu" },
                                              { "mem", "pressure_mem" },
                                              { "io", "pressure_io" } };

    pen_text(pen, STYLE_BOLD, "PRESSURE");
    for (size_t i = 0; i < COUNT_OF(columns); i++) {
        struct value value = evaluate_named(catalog, frame, row, columns[i][1]);

        pen_figure(pen, columns[i][0], value, PERCENT, "%", style_by_level(value, 10, 40));
    }
}

static void figure(struct screen *screen, struct pen *pen, const char *label, const char *column,
                   enum unit unit, const char *suffix)
{
    pen_figure(pen, label, screen_host_value(screen, column), unit, suffix, STYLE_PLAIN);
}

static void draw_cpu_and_memory(struct screen *screen, struct area area, int line)
{
    struct value cpu = screen_host_value(screen, "cpu"),
                 steal = screen_host_value(screen, "cpu_steal");
    struct value used = screen_host_value(screen, "mem_used"),
                 total = screen_host_value(screen, "mem_total");
    struct pen left, right;

    header_halves(area, line, &left, &right);
    pen_text(&left, STYLE_BOLD, " CPU  ");
    travel_draw_load(screen, &left, RESOURCE_CPU, header_graph_width(area));
    pen_figure(&left, "", cpu, PERCENT, "%", MAX(style_by_level(cpu, 80, 95), STYLE_BOLD));
    if (value_known(steal) && steal.number >= 5)
        pen_figure(&left, "steal", steal, PERCENT, "", STYLE_WARNING);
    figure(screen, &left, "user", "cpu_user", PERCENT, "");
    figure(screen, &left, "sys", "cpu_system", PERCENT, "");
    figure(screen, &left, "iowait", "cpu_iowait", PERCENT, "");
    figure(screen, &left, "cpus", "cpus", NUMBER, "");
    pen_text(&right, STYLE_BOLD, "MEM ");
    header_draw_bar(&right, used, total, header_graph_width(area));
    pen_figure(&right, "", used, BYTES, "", STYLE_BOLD);
    if (value_known(total))
        pen_printf(&right, STYLE_DIM, "/%s", brief(total.number, BYTES).text);
    figure(screen, &right, "swap", "swap_used", BYTES, "");
    figure(screen, &right, "cache", "mem_file", BYTES, "");
    figure(screen, &right, "dirty", "mem_dirty", BYTES, "");
}

static void draw_io_and_pressure(struct screen *screen, struct area area, int line)
{
    struct pen left, right;

    header_halves(area, line, &left, &right);
    pen_text(&left, STYLE_BOLD, " DISK ");
    travel_draw_load(screen, &left, RESOURCE_BLOCK, header_graph_width(area));
    figure(screen, &left, "read", "io_read", BYTES, "/s");
    figure(screen, &left, "write", "io_write", BYTES, "/s");
    header_draw_pressure(&right, screen->host_columns, screen_frame(screen), HOST_ROW);
    if (pen_room(&right) >= 36) {
        pen_text(&right, STYLE_BOLD, "    NET");
        figure(screen, &right, "in", "net_received", BYTES, "/s");
        figure(screen, &right, "out", "net_sent", BYTES, "/s");
    }
}

/* The first source that sees only part of what there is. */
static int draw_partial(const struct frame *frame, struct pen pen)
{
    const struct table *sources = &frame->tables[ENTITY_SOURCE];

    TABLE_EACH(row, sources) {
        const char *status = cell_text(sources, row, table_column(sources, "status"));
        const char *detail = cell_text(sources, row, table_column(sources, "detail"));

        if (status && detail && strcmp(status, "partial") == 0) {
            pen_printf(&pen, STYLE_WARNING, " ! partial view: %s", detail);
            return 1;
        }
    }
    return 0;
}

int header_draw(struct screen *screen, struct area area)
{
    struct area below = { area.top + 1, area.left, area.height - 1, area.width };
    int lines = 1 + attached_draw(screen, below);

    draw_title(screen, pen_at(area, 0));
    if (lines == 1) {
        draw_cpu_and_memory(screen, area, lines++);
        draw_io_and_pressure(screen, area, lines++);
    }
    lines += draw_partial(screen_frame(screen), pen_at(area, lines));
    return lines + findings_draw(screen, (struct area){ area.top + lines, area.left,
                                                        area.height - lines, area.width });
}
