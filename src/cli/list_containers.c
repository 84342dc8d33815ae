/* hptop list containers. */
#include "cli/collection.h"
#include "cli/list.h"
#include "query/attach.h"
#include "query/evaluate.h"

static void list_rows(const struct frame *frame, struct printer *printer)
{
    static const char *const names[] = { "container",       "runtime",   "tasks",  "cpu_limit",
                                         "mem_working_set", "mem_limit", "cgroup", "container_id" };
    struct catalog *catalog = catalog_create(ENTITY_CGROUP);
    row_list rows = { 0 };

    catalog_update(catalog, &frame->schema);
    for (size_t i = 0; i < COUNT_OF(names); i++)
        printer_add_columns(printer, catalog_metric(catalog, catalog_find(catalog, names[i], NULL)),
                            1);
    container_rows(frame, &rows);
    ARRAY_EACH(row, &rows)
        for (size_t i = 0; i < COUNT_OF(names); i++)
            printer_put(printer, evaluate_named(catalog, frame, *row, names[i]));
    ARRAY_FREE(&rows);
    catalog_free(catalog);
}

bool list_containers(const struct options *options, struct printer *printer, struct error *error)
{
    struct collection *collection = collection_open(options, "cgroups,containers", error);

    if (!collection)
        return false;
    collection_sample(collection, NULL);
    collection_warn(options, collection_frame(collection));

    bool any = collection_frame(collection)->tables[ENTITY_CGROUP].count;
    if (any)
        list_rows(collection_frame(collection), printer);
    collection_close(collection);
    return any || fail(error, "containers are found by their cgroups, and no hierarchy is mounted");
}
