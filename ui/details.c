#include "ui/details.h"

#include "base/text.h"
#include "model/format.h"
#include "model/histogram.h"
#include "ui/actions.h"
#include "ui/cell.h"

enum {
    NAME_WIDTH = 19,
    VALUE_WIDTH = 11,
    ENTRY_WIDTH = NAME_WIDTH + VALUE_WIDTH + 6,
    SHORT_TEXT = 14
};

static struct value value_of(const struct details *details, struct screen *screen, int column)
{
    return evaluate_column(
        &(struct subject){ details->catalog, screen_frame(screen), &details->row, 1 }, column);
}

static bool is_listed(const struct metric *metric)
{
    return !(metric->flags & HIDDEN) && metric->kind != HISTOGRAM;
}

static bool is_long(struct value value)
{
    return value.text && text_width(value.text) > SHORT_TEXT;
}

static void add_long_texts(struct details *details, struct screen *screen,
                           struct document *document)
{
    struct vocabulary names = catalog_names(details->catalog);

    for (size_t column = 0; column < names.count; column++) {
        struct value value = value_of(details, screen, (int)column);

        if (is_listed(&names.columns[column]) && is_long(value)) {
            document_add(document, STYLE_DIM, "%-*s ", NAME_WIDTH, names.columns[column].name);
            document_add_wrapped(document, STYLE_PLAIN, value.text);
        }
    }
}

static void add_entry(struct document *document, const struct metric *metric, struct value value)
{
    struct buffer text = { 0 };

    format_value(&text, value, metric->unit);
    if (value_known(value))
        buffer_add_text(&text, metric->unit == PERCENT      ? "%"
                               : metric->show == PER_SECOND ? "/s"
                                                            : "");
    document_add(document, STYLE_DIM, "%-*s ", NAME_WIDTH, metric->name);
    document_add(document, value.text ? STYLE_PLAIN : cell_style(metric, value), "%s",
                 buffer_text(&text));
    buffer_free(&text);
}

/* Down one column and then the next, so that related values stay together. */
static void add_values(struct details *details, struct screen *screen, struct document *document)
{
    struct vocabulary names = catalog_names(details->catalog);
    column_list listed = { 0 };
    int first_line = document->line;

    for (size_t column = 0; column < names.count; column++)
        if (is_listed(&names.columns[column]) && !is_long(value_of(details, screen, (int)column)))
            ARRAY_PUSH(&listed, (int)column);

    int across = MAX(document->width / ENTRY_WIDTH, 1),
        down = ((int)listed.count + across - 1) / across;
    for (int i = 0; i < (int)listed.count; i++) {
        document->line = first_line + i % down;
        document->x = i / down * ENTRY_WIDTH;
        add_entry(document, &names.columns[listed.items[i]],
                  value_of(details, screen, listed.items[i]));
    }
    document->line = first_line + down;
    document->x = 0;
    ARRAY_FREE(&listed);
}

static void add_reasons(struct details *details, struct screen *screen, struct document *document)
{
    struct vocabulary names = catalog_names(details->catalog);
    struct buffer line = { 0 };

    document_end_line(document);
    for (enum state reason = UNREAD; reason <= EVENTS_LOST; reason++) {
        buffer_clear(&line);
        for (size_t column = 0; reason != KNOWN && reason != NOT_APPLICABLE && column < names.count;
             column++)
            if (is_listed(&names.columns[column]) &&
                value_of(details, screen, (int)column).state == reason)
                buffer_printf(&line, "%s%s", line.length ? ", " : "? ", names.columns[column].name);
        if (line.length) {
            buffer_printf(&line, ": %s", state_describe(reason));
            document_add_wrapped(document, STYLE_DIM, line.data);
        }
    }
    buffer_free(&line);
}

static void add_histograms(struct details *details, struct screen *screen,
                           struct document *document)
{
    struct vocabulary names = catalog_names(details->catalog);
    sheet_list sheets = { 0 };

    for (size_t column = 0; column < names.count; column++) {
        const struct metric *metric = &names.columns[column];
        const char *bins = value_of(details, screen, (int)column).text;

        if (metric->kind == HISTOGRAM && bins)
            histogram_draw(&sheets, metric->name, bins);
    }
    document_add_sheets(document, &sheets);
    sheets_free(&sheets);
}

static details_section *const sections[] = {
    add_long_texts, add_values, details_add_memory, add_reasons, add_histograms, details_add_graphs,
};

static void compose(struct pager *pager, struct screen *screen, struct document *document)
{
    struct details *details = (struct details *)pager;
    const struct frame *frame = screen_frame(screen);

    catalog_update(details->catalog, &frame->schema);
    map_put(&screen->focus.rows[details->pick.entity], details->pick.key);
    details->row = table_find(&frame->tables[details->pick.entity], details->pick.key);
    if (details->row == NO_ROW)
        document_add_wrapped(document, STYLE_WARNING,
                             "It does not exist at this time. T steps back, and t forward.");
    for (size_t i = 0; details->row != NO_ROW && i < COUNT_OF(sections); i++)
        sections[i](details, screen, document);
}

static void close_details(struct panel *panel, struct screen *screen)
{
    struct details *details = (struct details *)panel;

    inspector_stop(&details->inspector, screen);
    pick_free(&details->pick);
    catalog_free(details->catalog);
    free(details);
}

const struct pick *details_subject(const struct screen *screen)
{
    for (size_t i = screen->panels.count; i--;)
        if (screen->panels.items[i]->close == close_details)
            return &((struct details *)screen->panels.items[i])->pick;
    return NULL;
}

void act_details(struct screen *screen, struct input input UNUSED)
{
    struct pick pick = { 0 };

    if (!screen_pick(screen, &pick))
        return;

    struct details *details = NEW(struct details);
    details->pick = pick;
    details->catalog = catalog_create(pick.entity);
    pager_init(&details->pager, pick.name, compose);
    details->pager.panel.close = close_details;
    details->pager.panel.hints =
        !screen->start->replay && (pick.entity == ENTITY_THREAD || pick.entity == ENTITY_PROCESS ||
                                   pick.entity == ENTITY_CGROUP)
            ? "s\tsystem calls\nw\twaits\np\tflame graph\no\tfiles\nt T\trewind\nEsc\tback"
            : "t T\trewind\nEsc\tback";
    screen_show(screen, &details->pager.panel);
}
