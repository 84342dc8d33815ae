/* Lays out and draws a page's table. Only the rows in sight are ever formatted. */
#include <string.h>

#include "base/text.h"
#include "model/format.h"
#include "ui/cell.h"
#include "ui/screen.h"

enum {
    WIDEST_TEXT = 20,    /* of a column other than the one that names the row */
    NARROWEST_NAME = 22, /* before spare columns go */
    WIDEST_NAME = 200,
    NARROWEST_WITH_SPARKLINES = 100,
    NARROWEST_METER = 8,
    WIDEST_METER = 50,
    SIDEWAYS_STEP = 16, /* bytes of the last column, once only that is left to scroll */
};

struct drawn {
    struct buffer text;
    unsigned style;
};

struct sight {
    struct screen *screen;
    struct page *page;
    const struct query *query;
    size_t rows, columns;
    struct drawn *cells;
    int exited;  /* the column that dims a row, or NO_COLUMN */
    size_t name; /* the position of the text column that takes the room that is left */
};

static const struct metric *metric_at(const struct sight *sight, size_t position)
{
    return catalog_metric(sight->query->catalog, sight->query->columns.items[position]);
}

static void scroll_to_selection(struct page *page, size_t height)
{
    size_t count = page->query->rows.count;

    page->top = MIN(page->top, MIN(page->index, count > height ? count - height : 0));
    if (height && page->index >= page->top + height)
        page->top = page->index + 1 - height;
}

static size_t find_name(const struct sight *sight)
{
    static const char *const names[] = {
        "command", "cmdline", "comm", "cgroup", "disk", "interface"
    };

    for (size_t i = 0; i < COUNT_OF(names); i++)
        for (size_t position = 0; position < sight->columns; position++)
            if (strcmp(metric_at(sight, position)->name, names[i]) == 0)
                return position;
    return sight->columns;
}

static void describe_cells(struct sight *sight)
{
    struct page *page = sight->page;
    int tree = query_tree_column(sight->query);

    while (page->widths.count < sight->columns)
        ARRAY_PUSH(&page->widths, 0);
    for (size_t position = 0; position < sight->columns; position++) {
        const struct metric *metric = metric_at(sight, position);
        int column = sight->query->columns.items[position], *width = &page->widths.items[position];
        int limit = position == sight->name ? WIDEST_NAME : WIDEST_TEXT;

        *width = MAX(*width, MAX(format_width(metric->unit),
                                 text_width(metric->title) + query_sorts_by(sight->query, column)));
        for (size_t row = 0; row < sight->rows; row++) {
            struct drawn *cell = &sight->cells[row * sight->columns + position];

            cell->style =
                cell_describe(&cell->text, sight->query, page->top + row, column, column == tree);

            int needed = text_display(NULL, buffer_text(&cell->text), limit);
            *width = MAX(*width, needed);
        }
    }
}

static int total_width(const struct page *page)
{
    int total = 0;

    ARRAY_EACH(slot, &page->slots)
        total += slot->width + 1;
    return total;
}

static void drop_slot(struct page *page, size_t index)
{
    page->slots.count--;
    memmove(page->slots.items + index, page->slots.items + index + 1,
            (page->slots.count - index) * sizeof(struct slot));
}

/* What the user asked for or sorts by stays, and scrolls instead. */
static void drop_spare_columns(const struct sight *sight, int width)
{
    struct page *page = sight->page;
    const char *chosen = page->chosen.columns;
    struct words spare = { 0 };

    if (!chosen || *chosen == '+')
        words_split(&spare, sight->query->view->spare, ',');
    for (size_t i = 0; i < spare.count && total_width(page) > width; i++) {
        int column = catalog_find(sight->query->catalog, spare.items[i], NULL);

        for (size_t index = 0; index < page->slots.count; index++) {
            if (page->slots.items[index].column == column && column != NO_COLUMN &&
                !query_sorts_by(sight->query, column) && column != sight->query->group &&
                !(chosen && strstr(chosen, spare.items[i]))) {
                drop_slot(page, index);
                page->more_on_right = true;
            }
        }
    }
    words_free(&spare);
}

/* The name grows into what is left over, and then the gaps do. */
static void share_out(const struct sight *sight, int width)
{
    struct page *page = sight->page;
    int name = sight->name < sight->columns ? sight->query->columns.items[sight->name] : NO_COLUMN;
    int left = width - total_width(page), x = page->area.left;
    int gap = left >= 2 * (int)page->slots.count + WIDEST_TEXT ? 2 : 1;

    page->more_on_right |= left < 0;
    left -= (gap - 1) * (int)page->slots.count;
    ARRAY_EACH(slot, &page->slots) {
        if (slot->column == name && name != NO_COLUMN && left > 0)
            slot->width = MIN(slot->width + left, page->widths.items[sight->name] + 2);
        slot->x = x + (slot == page->slots.items ? 1 : gap);
        x = slot->x + slot->width;
    }
}

/* It follows the column that it is of, or else the last that this is made from. */
static void add_sparkline_slot(struct page *page, int column)
{
    const struct expression *formula = page->query->catalog->bindings.items[column].formula;
    size_t after = page->slots.count;

    for (size_t index = 0; index < page->slots.count; index++) {
        int shown = page->slots.items[index].column;

        if (shown == column || expression_mentions(formula, shown))
            after = index;
    }
    if (after == page->slots.count)
        return;
    ARRAY_PUSH(&page->slots, (struct slot){ 0 });
    memmove(page->slots.items + after + 2, page->slots.items + after + 1,
            (page->slots.count - after - 2) * sizeof(struct slot));
    page->slots.items[after + 1] = (struct slot){ .column = NO_COLUMN, .width = SPARKLINE_WIDTH };
}

/* Scrolling brings every column back, and moves them past the first. */
static void lay_out(const struct sight *sight, int width)
{
    struct page *page = sight->page;

    page->slots.count = 0;
    page->more_on_right = false;
    for (size_t position = 0; position < sight->columns; position++) {
        int wanted = page->widths.items[position];

        ARRAY_PUSH(&page->slots,
                   (struct slot){ .column = sight->query->columns.items[position],
                                  .width = position == sight->name ? MIN(wanted, NARROWEST_NAME)
                                                                   : wanted });
    }
    if (!page->sideways && width >= NARROWEST_WITH_SPARKLINES &&
        sparkline_column(page) != NO_COLUMN)
        add_sparkline_slot(page, sparkline_column(page));
    if (!page->sideways)
        drop_spare_columns(sight, width);
    for (int i = 1; i < page->sideways && page->slots.count > 2; i++)
        drop_slot(page, 1);
    share_out(sight, width);
}

static size_t position_of(const struct sight *sight, int column)
{
    size_t position = 0;

    while (sight->query->columns.items[position] != column)
        position++;
    return position;
}

static void draw_titles(const struct sight *sight, struct pen pen)
{
    const struct query *query = sight->query;

    ARRAY_EACH(slot, &sight->page->slots) {
        static const struct metric sparkline = { .title = "HISTORY", .unit = WORDS };
        const struct metric *metric =
            slot->column == NO_COLUMN ? &sparkline : catalog_metric(query->catalog, slot->column);
        const char *arrow = query->descending ? glyph("▾", "v") : glyph("▴", "^");
        bool sorted = metric != &sparkline && query_sorts_by(query, slot->column);
        char *title = format_text("%s%s", metric->title, sorted ? arrow : "");

        pen_pad(&pen, STYLE_TITLE, slot->x);
        pen_field(&pen, STYLE_TITLE, title, slot->width, metric->unit != WORDS);
        free(title);
    }
    pen_pad(&pen, STYLE_TITLE, pen.right);
}

/* What is left of the last column's text, once scrolling has run out of columns. */
static const char *scrolled(const struct sight *sight, const struct buffer *text)
{
    int steps = sight->page->sideways - MAX((int)sight->columns - 1, 1);
    const char *rest = buffer_text(text) + MIN(text->length, (size_t)MAX(steps, 0) * SIDEWAYS_STEP);

    while ((*rest & 0xc0) == 0x80)
        rest++;
    return rest;
}

static void draw_sparkline(const struct sight *sight, size_t row, struct pen *pen, unsigned style)
{
    struct buffer line = { 0 };

    sparkline_add(&line, sight->screen, sight->page, sight->page->top + row);
    pen_text(pen, style, buffer_text(&line));
    buffer_free(&line);
}

/* Where a command does not fit, its program's name says more than the folder before it. */
static void fit_command(const struct sight *sight, size_t row, int room)
{
    struct buffer *text = &sight->cells[row * sight->columns + sight->name].text;
    int column = sight->query->columns.items[sight->name];

    if (sight->page->sideways || strcmp(metric_at(sight, sight->name)->name, "command") != 0 ||
        text_display(NULL, buffer_text(text), room + 2) <= room)
        return;

    const char *command = query_value(sight->query, sight->page->top + row, column).text;
    char *folder = command && *command == '/' ? strchr(text->data, '/') : NULL;
    if (!folder)
        return;

    const char *program = (char *)memrchr(folder, '/', strcspn(folder, " ")) + 1;
    memmove(folder, program, strlen(program) + 1);
    buffer_truncate(text, text->length - (program - folder));
    sight->page->more_on_right = true;
}

/* The room that the CPUs' columns leave holds a meter for each. */
static void draw_meter(const struct sight *sight, size_t row, struct pen *pen, unsigned style)
{
    const struct query *query = sight->query;
    struct value cpu =
        query_value(query, sight->page->top + row, catalog_find(query->catalog, "cpu", NULL));
    int width = MIN(pen_room(pen) - 3, WIDEST_METER);
    struct buffer bar = { 0 };

    if (!value_known(cpu) || width < NARROWEST_METER)
        return;
    add_bar(&bar, cpu.number / 100, width);
    pen_pad(pen, style, pen->x + 2);
    pen_text(pen, STYLE_ACCENT, bar.data);
    buffer_free(&bar);
}

static void draw_row(const struct sight *sight, size_t row, struct pen pen)
{
    struct page *page = sight->page;
    bool selected = page->top + row == page->index;
    unsigned background = selected ? STYLE_INVERSE : STYLE_PLAIN;
    bool exited = query_value(sight->query, page->top + row, sight->exited).number != 0;

    ARRAY_EACH(slot, &page->slots) {
        pen_pad(&pen, background, slot->x);
        if (slot->column == NO_COLUMN) {
            draw_sparkline(sight, row, &pen, selected ? background : STYLE_ACCENT);
            continue;
        }

        size_t position = position_of(sight, slot->column);
        const struct drawn *cell = &sight->cells[row * sight->columns + position];
        bool words = metric_at(sight, position)->unit == WORDS,
             last = words && position + 1 == sight->columns;
        if (position == sight->name)
            fit_command(sight, row, last ? pen_room(&pen) : slot->width);

        const char *text = last ? scrolled(sight, &cell->text) : buffer_text(&cell->text);

        if (last)
            page->more_on_right |= text_display(NULL, text, pen_room(&pen) + 2) > pen_room(&pen);
        pen_field(&pen,
                  selected ? background
                  : exited ? STYLE_DIM
                           : cell->style,
                  text, last ? pen_room(&pen) : slot->width, !words);
    }
    if (sight->query->view->entity == ENTITY_CPU)
        draw_meter(sight, row, &pen, background);
    pen_pad(&pen, background, pen.right);
}

static void note_in_sight(struct screen *screen, const struct sight *sight)
{
    const struct query *query = sight->query;

    for (size_t row = 0; row < sight->rows && query->group == NO_COLUMN; row++)
        map_put(&screen->focus.rows[query->view->entity],
                query->rows.items[sight->page->top + row].key);
}

void table_draw(struct screen *screen, struct page *page, struct area area)
{
    size_t height = MAX(area.height - 1, 0);

    page->area = area;
    scroll_to_selection(page, height);

    struct sight sight = {
        .screen = screen,
        .page = page,
        .query = page->query,
        .rows = MIN(height, page->query->rows.count - page->top),
        .columns = page->query->columns.count,
        .exited = catalog_find(page->query->catalog, "exited", NULL),
    };
    sight.cells = allocate(sight.rows * sight.columns, sizeof *sight.cells);
    sight.name = find_name(&sight);
    describe_cells(&sight);
    lay_out(&sight, area.width);
    draw_titles(&sight, pen_at(area, 0));
    for (size_t row = 0; row < sight.rows; row++)
        draw_row(&sight, row, pen_at(area, 1 + (int)row));
    if (!page->query->rows.count) {
        struct pen pen = pen_at(area, 1);

        pen_text(&pen, STYLE_DIM,
                 page->chosen.filter ? " No row matches the filter."
                                     : " There is nothing to list here.");
    }
    note_in_sight(screen, &sight);
    for (size_t i = 0; i < sight.rows * sight.columns; i++)
        buffer_free(&sight.cells[i].text);
    free(sight.cells);
}
