#include "query/row_name.h"

#include <inttypes.h>

#include "model/cell.h"

static const char *text_of(const struct table *table, uint32_t row, const char *column)
{
    const char *text = cell_text(table, row, table_column(table, column));

    return text ? text : "?";
}

const char *cgroup_container(const struct frame *frame, uint32_t row)
{
    const struct table *cgroups = &frame->tables[ENTITY_CGROUP];
    int column = table_column(cgroups, "container");
    const char *container = cell_text(cgroups, row, column);

    return container && container != cell_text(cgroups, table_owner(cgroups, row), column)
               ? container
               : NULL;
}

void row_name(struct buffer *out, const struct frame *frame, enum entity entity, uint32_t row)
{
    const struct table *table = &frame->tables[entity], *threads = &frame->tables[ENTITY_THREAD];

    switch (entity) {
    case ENTITY_PROCESS:
    case ENTITY_THREAD:
        /* A process has the key of its first thread. */
        buffer_printf(out, "%" PRIu64 " (%s)", table->keys[row].id,
                      text_of(threads, table_find(threads, table->keys[row]), "comm"));
        break;
    case ENTITY_CGROUP:
        buffer_add_text(out, cgroup_container(frame, row) ? cgroup_container(frame, row)
                                                          : text_of(table, row, "cgroup"));
        break;
    case ENTITY_CPU:
        buffer_printf(out, "CPU %" PRIu64, table->keys[row].id);
        break;
    case ENTITY_NET:
    case ENTITY_CGROUP_NET:
        buffer_add_text(out, text_of(table, row, "interface"));
        break;
    default:
        buffer_add_text(out, text_of(table, row, entity == ENTITY_HOST ? "hostname" : "disk"));
    }
}
