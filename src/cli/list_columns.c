/* hptop list columns. */
#include "cli/collection.h"
#include "cli/list.h"
#include "query/catalog.h"
#include "query/view.h"

static void list_view(const struct view *view, const struct schema *schema, bool hidden_too,
                      struct printer *printer)
{
    struct catalog *catalog = catalog_create(view->entity);

    catalog_update(catalog, schema);

    struct vocabulary names = catalog_names(catalog);
    for (const struct metric *metric = names.columns; metric < names.columns + names.count;
         metric++) {
        if ((metric->flags & HIDDEN) && !hidden_too)
            continue;
        printer_put_text(printer, view->name);
        printer_put_text(printer, metric->name);
        printer_put_text(printer, metric->title);
        printer_put_text(printer, metric_unit_name(metric));
        printer_put_text(printer, metric->help);
    }
    catalog_free(catalog);
}

bool list_columns(const struct options *options, struct printer *printer, struct error *error)
{
    static const struct metric columns[] = {
        { .name = "view", .unit = WORDS },  { .name = "name", .unit = WORDS },
        { .name = "title", .unit = WORDS }, { .name = "unit", .unit = WORDS },
        { .name = "help", .unit = WORDS },
    };
    const struct view *only = options->view ? view_find(options->view, error) : NULL;
    struct schema schema = { 0 };

    if (options->view && !only)
        return false;
    collection_describe(&schema);
    printer_add_columns(printer, columns, COUNT_OF(columns));
    for (int i = 0; i < VIEW_COUNT; i++)
        if (!only || only == &views[i])
            list_view(&views[i], &schema, options->verbose, printer);
    schema_free(&schema);
    return true;
}
