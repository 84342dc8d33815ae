/* The help: the keys, what each column means and why any is unknown, and the sources. */
#include "model/cell.h"
#include "ui/actions.h"
#include "ui/document.h"

enum { TERM_WIDTH = 20 };

static void add_entry(struct document *document, const char *term, const char *text)
{
    document_add(document, STYLE_ACCENT, "%-*s ", TERM_WIDTH, term);
    document_add_wrapped(document, STYLE_PLAIN, text);
}

/* The first reason among the rows in sight, or KNOWN. */
static enum state first_reason(const struct page *page, int column)
{
    size_t end = MIN(page->top + MAX(page->area.height, 1), page->query->rows.count);

    for (size_t row = page->top; row < end; row++) {
        enum state state = query_value(page->query, row, column).state;

        if (state != KNOWN && state != NOT_APPLICABLE)
            return state;
    }
    return KNOWN;
}

static void add_columns(struct document *document, const struct page *page)
{
    document_add_heading(document, "Columns (? is unknown, - does not apply; C lists the others)");
    ARRAY_EACH(column, &page->query->columns) {
        const struct metric *metric = catalog_metric(page->query->catalog, *column);
        enum state reason = first_reason(page, *column);
        char *text = format_text("%s: %s", metric->name, metric->help);

        add_entry(document, metric->title, text);
        free(text);
        if (reason != KNOWN) {
            document_add(document, STYLE_WARNING, "%*s ? %s", TERM_WIDTH, "",
                         state_describe(reason));
            document_end_line(document);
        }
    }
}

static void add_sources(struct document *document, const struct table *sources)
{
    document_add_heading(document, "Sources ('hptop doctor' says more)");
    TABLE_EACH(row, sources) {
        const char *name = cell_text(sources, row, table_column(sources, "source"));
        const char *status = cell_text(sources, row, table_column(sources, "status"));
        const char *detail = cell_text(sources, row, table_column(sources, "detail"));

        if (name && status && detail) {
            char *text = format_text("%s: %s", status, detail);

            add_entry(document, name, text);
            free(text);
        }
    }
}

static void compose(struct pager *pager UNUSED, struct screen *screen, struct document *document)
{
    document_add_heading(document, "Keys (columns, filters and sources follow below)");
    for (const struct action *action = actions; action->run; action++)
        if (action->label)
            add_entry(document, action->label, action->help);
    add_columns(document, screen_page(screen));
    document_add_heading(document, "Filters");
    add_entry(document, "nginx", "a bare word searches names");
    add_entry(document, "mem_rss > 1G", "compare any column with == != < <= > >=");
    add_entry(document, "comm ~ '^kworker'", "match a regular expression; !~ is its opposite");
    add_entry(document, "and, or, not, ( )", "as in: cpu > 5 and not user == root");
    add_sources(document, &screen_frame(screen)->tables[ENTITY_SOURCE]);
}

static void close_help(struct panel *panel, struct screen *screen UNUSED)
{
    free(panel);
}

void act_help(struct screen *screen, struct input input UNUSED)
{
    if (screen->panels.count &&
        screen->panels.items[screen->panels.count - 1]->close == close_help) {
        screen_close_panel(screen);
        return;
    }

    struct pager *pager = NEW(struct pager);
    pager_init(pager, "Help", compose);
    pager->panel.close = close_help;
    pager->panel.hints = "PgDn\tmore\nArrows\tscroll\nEsc\tback";
    screen_show(screen, &pager->panel);
}
