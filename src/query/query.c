#include "query/query.h"

#include <string.h>

#include "base/words.h"
#include "query/order.h"

struct query *query_create(void)
{
    return NEW(struct query);
}

static void free_configuration(struct query *query)
{
    catalog_free(query->catalog);
    expression_free(query->filter);
    expression_free(query->condition);
    ARRAY_FREE(&query->columns);
}

void query_free(struct query *query)
{
    if (!query)
        return;
    free_configuration(query);
    ARRAY_FREE(&query->rows);
    ARRAY_FREE(&query->members);
    ARRAY_FREE(&query->spare_rows);
    ARRAY_FREE(&query->entries);
    scope_free(&query->scope);
    map_free(&query->folded);
    map_free(&query->frozen);
    free(query);
}

static bool shows(const struct query *query, int column)
{
    ARRAY_EACH(shown, &query->columns)
        if (*shown == column)
            return true;
    return false;
}

static void show(struct query *query, int column)
{
    if (column != NO_COLUMN && !shows(query, column))
        ARRAY_PUSH(&query->columns, column);
}

/* Without `error`, names that the schema lacks are passed over. */
static bool show_list(struct query *query, const char *list, struct error *error)
{
    struct words names = { 0 };
    bool good = true;

    words_split(&names, list, ',');
    for (size_t i = 0; good && i < names.count; i++) {
        int column = catalog_find(query->catalog, names.items[i], error);

        show(query, column);
        good = column != NO_COLUMN || !error;
    }
    words_free(&names);
    return good;
}

static void show_defaults(struct query *query, bool all)
{
    struct vocabulary names = catalog_names(query->catalog);

    show(query, query->group);
    if (query->group != NO_COLUMN) {
        show_list(query, query->view->summed_columns, NULL);
    } else if (!all) {
        if (query->attached && query->view->inner_label) {
            show_list(query, query->view->label, NULL);
            show_list(query, query->view->inner_label, NULL);
        }
        show_list(query, query->view->columns, NULL);
    } else {
        show_list(query, query->view->label, NULL);
        for (size_t column = 0; column < names.count; column++)
            if (!(names.columns[column].flags & HIDDEN))
                show(query, (int)column);
    }
}

static void show_requested(struct query *query)
{
    struct vocabulary names = catalog_names(query->catalog);

    for (size_t column = 0; column < names.count; column++)
        if (names.columns[column].flags & REQUESTED)
            show(query, (int)column);
}

/* A long text that ended the first `count` columns stays last when more are added. */
static void keep_text_last(struct query *query, size_t count)
{
    if (!count)
        return;

    int *last = &query->columns.items[count - 1], column = *last;
    if (catalog_metric(query->catalog, column)->unit == WORDS) {
        memmove(last, last + 1, (query->columns.count - count) * sizeof *last);
        query->columns.items[query->columns.count - 1] = column;
    }
}

static bool show_more(struct query *query, const char *list, bool all, struct error *error)
{
    show_defaults(query, all);

    size_t count = query->columns.count;
    show_requested(query);
    if (!show_list(query, list, error))
        return false;
    if (!all)
        keep_text_last(query, count);
    return true;
}

static bool choose_columns(struct query *query, const struct query_request *request,
                           struct error *error)
{
    const char *list = request->columns ? request->columns + strspn(request->columns, " ") : "+";

    if (*list == '+')
        return show_more(query, list + 1, request->all_columns, error);
    return show_list(query, list, error) &&
           (query->columns.count || fail_usage(error, "the list of columns is empty"));
}

static bool choose_sort(struct query *query, const char *text, struct error *error)
{
    const char *name = text ? text + strspn(text, " ") : query->view->sort;
    char sign = (char)(*name == '+' || *name == '-' ? *name++ : '\0');
    bool newest = strcasecmp(name, "new") == 0;

    query->sort = catalog_find(query->catalog, newest ? "age" : name, error);
    if (query->sort == NO_COLUMN)
        return !text;
    query->sort = catalog_original(query->catalog, query->sort);

    enum unit unit = catalog_metric(query->catalog, query->sort)->unit;
    bool descending = sign ? sign == '-' : unit != WORDS && unit != IDENTIFIER;
    query->descending = descending != newest;
    return true;
}

static bool choose_group(struct query *query, const char *name, struct error *error)
{
    query->group = NO_COLUMN;
    if (!name)
        return true;
    if (!query->view->summed_columns)
        return fail_usage(error, "only processes and threads can be summed");
    query->group = catalog_find(query->catalog, name, error);
    return query->group != NO_COLUMN;
}

static bool choose_filter(const struct query *query, const char *text, struct expression **filter,
                          struct error *error)
{
    if (!text || !text[strspn(text, " ")])
        return true;
    *filter = expression_parse_filter(text, catalog_names(query->catalog), error);
    return *filter || fail_within(error, "filter");
}

bool query_configure(struct query *query, const struct query_request *request,
                     const struct schema *schema, struct error *error)
{
    struct query next = *query;

    next.view = request->view;
    next.catalog = catalog_create(request->view->entity);
    next.columns = (column_list){ 0 };
    next.filter = next.condition = NULL;
    next.rows.count = 0;
    next.attached = request->attached;
    next.tree = request->tree && !request->group &&
                (request->view->parent || request->view->entity == ENTITY_CGROUP);
    catalog_update(next.catalog, schema);
    if (!choose_group(&next, request->group, error) || !choose_columns(&next, request, error) ||
        !choose_sort(&next, request->sort, error) ||
        !choose_filter(&next, request->filter, &next.filter, error) ||
        !choose_filter(&next, request->condition, &next.condition, error)) {
        free_configuration(&next);
        return false;
    }
    free_configuration(query);
    *query = next;
    return true;
}

bool query_sorts_by(const struct query *query, int column)
{
    if (query->sort == NO_COLUMN || shows(query, query->sort))
        return column == query->sort;
    return (catalog_metric(query->catalog, query->sort)->flags & HIDDEN) &&
           expression_mentions(query->catalog->bindings.items[query->sort].formula, column);
}

bool query_shows_sort(const struct query *query)
{
    ARRAY_EACH(column, &query->columns)
        if (query_sorts_by(query, *column))
            return true;
    return query->sort == NO_COLUMN;
}

void query_add_sort(struct query *query)
{
    size_t count = query->columns.count;

    if (query_shows_sort(query))
        return;
    show(query, query->sort);
    keep_text_last(query, count);
}

static void apply_filter(struct query *query, const struct expression *filter)
{
    size_t kept = 0;

    ARRAY_EACH(row, &query->members)
        if (evaluate_filter(&(struct subject){ query->catalog, query->frame, row, 1 }, filter))
            query->members.items[kept++] = *row;
    query->members.count = kept;
}

void query_run(struct query *query, const struct frame *frame)
{
    const struct table *table = &frame->tables[query->view->entity];

    query->frame = frame;
    catalog_update(query->catalog, &frame->schema);
    scope_select(&query->scope, frame, table->entity, &query->members);
    if (query->condition)
        apply_filter(query, query->condition);
    if (query->filter)
        apply_filter(query, query->filter);
    ARRAY_RESERVE(&query->rows, query->members.count);
    query->rows.count = query->members.count;
    for (uint32_t i = 0; i < query->members.count; i++)
        query->rows.items[i] = (struct result_row){ .key = table->keys[query->members.items[i]],
                                                    .first = i,
                                                    .count = 1 };
    if (query->group != NO_COLUMN)
        order_group(query);
    order_sort(query);
    if (query->tree)
        order_tree(query);
}

void query_freeze(struct query *query, bool frozen)
{
    map_clear(&query->frozen);
    for (size_t i = 0; frozen && i < query->rows.count; i++)
        map_put(&query->frozen, query->rows.items[i].key)->number = i;
}

struct subject query_subject(const struct query *query, size_t row)
{
    const struct result_row *result = &query->rows.items[row];

    return (struct subject){ query->catalog, query->frame, query->members.items + result->first,
                             result->count };
}

struct value query_value(const struct query *query, size_t row, int column)
{
    struct subject subject = query_subject(query, row);

    return evaluate_column(&subject, column);
}

long query_find(const struct query *query, struct key key)
{
    for (size_t i = 0; i < query->rows.count; i++)
        if (key_equal(query->rows.items[i].key, key))
            return (long)i;
    return -1;
}

void query_demand(const struct query *query, bool all_rows_shown, struct focus *focus)
{
    struct vocabulary names = catalog_names(query->catalog);

    replace_text(&focus->cgroup, query->scope.cgroup);
    for (int column = 0; (size_t)column < names.count; column++)
        if ((names.columns[column].flags & ON_DEMAND) &&
            ((all_rows_shown && shows(query, column)) || query->sort == column ||
             query->group == column || expression_mentions(query->filter, column)))
            words_add(&focus->columns, names.columns[column].name);
}

int query_tree_column(const struct query *query)
{
    static const char *const names[] = { "command", "cmdline", "comm", "cgroup", "disk" };

    for (size_t i = 0; query->tree && i < COUNT_OF(names); i++) {
        int column = catalog_find(query->catalog, names[i], NULL);

        if (column != NO_COLUMN && shows(query, column))
            return column;
    }
    return NO_COLUMN;
}
