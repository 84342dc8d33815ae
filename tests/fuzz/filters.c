/*
 * A line each for a view's name, an expression, and optionally columns, a sort and what to sum by.
 * The expression is parsed and evaluated as a filter and as a formula.
 */
#include "common.h"
#include "query/query.h"

/* An unknown makes both false, but no row passes a filter and its negation. */
static void try_expression(const struct catalog *catalog, const struct frame *frame,
                           const char *text)
{
    struct vocabulary names = catalog_names(catalog);
    struct error error = { 0 };
    struct expression *filter = expression_parse_filter(text, names, &error);

    accepted(filter, &error);

    struct expression *formula = expression_parse_formula(text, names, &error);
    struct expression negation = { .operation = OP_NOT, .unit = BOOLEAN, .left = filter };
    accepted(formula, &error);
    TABLE_EACH(row, &frame->tables[catalog->entity]) {
        const struct subject subject = { catalog, frame, &row, 1 };

        if (formula)
            check_value(evaluate(&subject, formula));
        if (filter && evaluate_filter(&subject, filter))
            REQUIRE(!evaluate_filter(&subject, &negation));
    }
    expression_free(filter);
    expression_free(formula);
}

static void try_quoting(const char *text)
{
    char *quoted = expression_quote(text);
    struct error error;
    struct expression *constant =
        expression_parse_formula(quoted, (struct vocabulary){ 0 }, &error);

    REQUIRE(strlen(quoted) > LONGEST_EXPRESSION || (constant && strcmp(constant->text, text) == 0));
    expression_free(constant);
    free(quoted);
}

static void try_query(const struct query_request *request, const struct frame *frame)
{
    struct query *query = query_create();
    struct error error = { 0 };

    if (accepted(query_configure(query, request, &frame->schema, &error), &error)) {
        size_t members = 0;

        query_add_sort(query);
        query_run(query, frame);
        for (size_t row = 0; row < query->rows.count; row++) {
            members += query->rows.items[row].count;
            ARRAY_EACH(column, &query->columns)
                check_value(query_value(query, row, *column));
        }
        REQUIRE(members == query->members.count);
    }
    query_free(query);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct catalog *catalogs[ENTITY_COUNT];
    static struct frame *frame;
    char *text = copy_bytes((const char *)data, size), *rest = text;
    struct error error = { 0 };
    struct query_request request = { .view = view_find(strsep(&rest, "\n"), &error),
                                     .tree = size % 2 };

    frame = frame ? frame : sample_frame();
    request.filter = strsep(&rest, "\n");
    request.columns = strsep(&rest, "\n");
    request.sort = strsep(&rest, "\n");
    request.group = rest;
    if (accepted(request.view, &error) && request.filter) {
        struct catalog **catalog = &catalogs[request.view->entity];

        *catalog = *catalog ? *catalog : catalog_create(request.view->entity);
        catalog_update(*catalog, &frame->schema);
        try_expression(*catalog, frame, request.filter);
        try_quoting(request.filter);
        if (request.columns)
            try_query(&request, frame);
    }
    free(text);
    return 0;
}
