#include "ui/page.h"

struct page *page_create(int tab, const struct view_settings *chosen)
{
    struct page *page = NEW(struct page);

    page->tab = tab;
    page->query = query_create();
    view_settings_copy(&page->chosen, chosen);
    return page;
}

void page_free(struct page *page)
{
    if (!page)
        return;
    view_settings_free(&page->chosen);
    query_free(page->query);
    free(page->title);
    free(page->cgroup);
    free(page->condition);
    ARRAY_FREE(&page->widths);
    ARRAY_FREE(&page->slots);
    free(page);
}

/* Like iostat, the screen leaves out the devices that were never used. */
static const char *condition_of(const struct page *page, const struct view *view,
                                const struct schema *schema)
{
    static const char used[] = "total(read_ops) + total(write_ops) > 0";

    if (view->entity != ENTITY_DISK)
        return page->condition;

    /* A recording may lack these columns, or mean something else by them. */
    struct vocabulary names = { schema->metrics[ENTITY_DISK].items,
                                schema->metrics[ENTITY_DISK].count };
    struct error ignored;
    struct expression *parsed = expression_parse_filter(used, names, &ignored);
    const char *condition = parsed ? used : page->condition;

    expression_free(parsed);
    return condition;
}

static bool configure_query(struct page *page, const struct view *view, bool attached,
                            const struct view_settings *chosen, const struct schema *schema,
                            struct error *error)
{
    const char *condition = condition_of(page, view, schema);
    /* A view that stands in for the tab's own has other columns. */
    bool own = view == &views[page->tab];
    struct query_request request = {
        .view = view,
        .columns = own ? chosen->columns : NULL,
        .sort = chosen->sort,
        .filter = chosen->filter,
        .condition = condition,
        .group = chosen->group,
        .tree = chosen->tree,
        .attached = attached,
    };

    if (query_configure(page->query, &request, schema, error))
        return true;
    request.sort = request.filter = NULL;
    return !own && chosen == &page->chosen && query_configure(page->query, &request, schema, error);
}

bool page_configure(struct page *page, const struct view_settings *chosen,
                    const struct scope *scope, const struct schema *schema, struct error *error)
{
    const struct view *view = &views[page->tab];
    struct scope *narrowed = &page->query->scope;

    if (!configure_query(page, scope->cgroup && view->attached ? view->attached : view,
                         scope->cgroup != NULL, chosen, schema, error))
        return false;
    view_settings_copy(&page->chosen, chosen);
    if (!page->chosen.columns || *page->chosen.columns == '+')
        query_add_sort(page->query);
    scope_copy(narrowed, scope);
    if (page->cgroup)
        replace_text(&narrowed->cgroup, page->cgroup);
    if (page->pid) {
        narrowed->pids.count = 0;
        ARRAY_PUSH(&narrowed->pids, page->pid);
    }
    page->widths.count = 0;
    page->stale = true;
    return true;
}

void page_refresh(struct page *page, const struct frame *frame)
{
    struct query *query = page->query;

    if (!page->stale)
        return;
    page->stale = false;
    query_run(query, frame);

    /* A row that is gone for now may be there at another time, so the pin stays on it. */
    long found = page->pinned ? query_find(query, page->selected) : -1;
    page->index = found >= 0 ? (size_t)found : MIN(page->index, MAX(query->rows.count, 1) - 1);
}

void page_select(struct page *page, long index)
{
    const result_list *rows = &page->query->rows;

    if (!rows->count)
        return;
    page->index = CLAMP(index, 0, (long)rows->count - 1);
    page->selected = rows->items[page->index].key;
    page->pinned = true;
}

struct value page_value(const struct page *page, const char *column)
{
    if (!page_has_selection(page))
        return value_unknown(UNREAD);
    return query_value(page->query, page->index, catalog_find(page->query->catalog, column, NULL));
}
