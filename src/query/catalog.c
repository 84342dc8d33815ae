#include "query/catalog.h"

#include <string.h>

/* Formulas come from recordings too, and a few that refer to each other could run for years. */
enum { COSTLIEST_FORMULA = 4096, ANCESTRY_COST = 16, DEEPEST_REFERENCE = 16 };

static const struct metric group_size = {
    .name = "count",
    .kind = DERIVED,
    .formula = "count()",
    .flags = HIDDEN,
    .help = "Rows in the group, when rows are summed",
};

struct catalog *catalog_create(enum entity entity)
{
    struct catalog *catalog = NEW(struct catalog);

    catalog->entity = entity;
    catalog->related = entity == ENTITY_THREAD    ? ENTITY_PROCESS
                       : entity == ENTITY_PROCESS ? ENTITY_THREAD
                                                  : ENTITY_NONE;
    return catalog;
}

static void unbind(struct catalog *catalog)
{
    ARRAY_EACH(binding, &catalog->bindings) {
        expression_free(binding->formula);
        *binding = (struct binding){ .own = NO_COLUMN, .related = NO_COLUMN };
    }
}

void catalog_free(struct catalog *catalog)
{
    if (!catalog)
        return;
    unbind(catalog);
    ARRAY_FREE(&catalog->bindings);
    schema_free(&catalog->definitions);
    free(catalog);
}

static void define(struct catalog *catalog, const struct metric *metric)
{
    if (catalog_find(catalog, metric->name, NULL) == NO_COLUMN &&
        schema_add(&catalog->definitions, catalog->entity, metric) != NO_COLUMN)
        ARRAY_PUSH(&catalog->bindings, (struct binding){ .own = NO_COLUMN, .related = NO_COLUMN });
}

static bool is_name(const char *column)
{
    static const char *const names[] = { "comm", "cmdline",   "user",  "cgroup", "container",
                                         "disk", "interface", "mount", "pid",    "tid" };

    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcmp(column, names[i]) == 0)
            return true;
    return false;
}

static void bind_column(struct catalog *catalog, const struct schema *schema, int column)
{
    struct binding *binding = &catalog->bindings.items[column];
    const char *name = catalog_metric(catalog, column)->name;
    const struct metric *metric = strcmp(name, group_size.name) == 0 ? &group_size : NULL;
    struct error ignored;

    binding->searched = is_name(name);
    binding->own = schema_find(schema, catalog->entity, name);
    if (catalog->related != ENTITY_NONE)
        binding->related = schema_find(schema, catalog->related, name);
    if (binding->own != NO_COLUMN)
        metric = &schema->metrics[catalog->entity].items[binding->own];
    else if (binding->related != NO_COLUMN)
        metric = &schema->metrics[catalog->related].items[binding->related];
    if (metric && metric->kind == DERIVED) {
        binding->formula =
            expression_parse_formula(metric->formula, catalog_names(catalog), &ignored);
        binding->own = binding->related = NO_COLUMN;
    }
}

static size_t column_cost(struct catalog *catalog, int column, int depth);

static size_t expression_cost(struct catalog *catalog, const struct expression *expression,
                              int depth)
{
    if (!expression)
        return 0;
    if (expression->operation == OP_COLUMN)
        return column_cost(catalog, expression->column, depth + 1);

    size_t cost = 1 + expression_cost(catalog, expression->left, depth) +
                  expression_cost(catalog, expression->right, depth);
    return MIN(expression->operation >= OP_LOWEST ? cost * ANCESTRY_COST : cost, COSTLIEST_FORMULA);
}

static size_t column_cost(struct catalog *catalog, int column, int depth)
{
    struct binding *binding = &catalog->bindings.items[column];

    if (!binding->cost) {
        /* A formula that leads back here finds this, and so counts as too costly. */
        binding->cost = COSTLIEST_FORMULA;
        if (depth < DEEPEST_REFERENCE)
            binding->cost = 1 + expression_cost(catalog, binding->formula, depth);
    }
    return binding->cost;
}

void catalog_update(struct catalog *catalog, const struct schema *schema)
{
    if (catalog->bindings.count && catalog->fingerprint == schema->fingerprint)
        return;
    catalog->fingerprint = schema->fingerprint;
    unbind(catalog);
    ARRAY_EACH(metric, &schema->metrics[catalog->entity])
        define(catalog, metric);
    if (catalog->related != ENTITY_NONE)
        ARRAY_EACH(metric, &schema->metrics[catalog->related])
            define(catalog, metric);
    define(catalog, &group_size);
    for (size_t column = 0; column < catalog->bindings.count; column++)
        bind_column(catalog, schema, (int)column);
    for (size_t column = 0; column < catalog->bindings.count; column++) {
        struct binding *binding = &catalog->bindings.items[column];

        if (column_cost(catalog, (int)column, 0) >= COSTLIEST_FORMULA) {
            expression_free(binding->formula);
            binding->formula = NULL;
        }
    }
}

static void add_operands(const struct catalog *catalog, const struct expression *expression,
                         struct words *names)
{
    if (!expression)
        return;
    if (expression->operation == OP_COLUMN)
        catalog_add_sources(catalog, expression->column, names);
    add_operands(catalog, expression->left, names);
    add_operands(catalog, expression->right, names);
}

void catalog_add_sources(const struct catalog *catalog, int column, struct words *names)
{
    if (column == NO_COLUMN || words_find(names, catalog_metric(catalog, column)->name) >= 0)
        return;
    words_add(names, catalog_metric(catalog, column)->name);
    add_operands(catalog, catalog->bindings.items[column].formula, names);
}

int catalog_original(const struct catalog *catalog, int column)
{
    const struct expression *formula = catalog->bindings.items[column].formula;

    return formula && formula->operation == OP_COLUMN ? formula->column : column;
}
