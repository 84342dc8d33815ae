/* Names the selected row in terms that outlast the frame. */
#include "model/cell.h"
#include "ui/details.h"

static const char *text_of(const struct table *table, uint32_t row, const char *column)
{
    const char *text = cell_text(table, row, table_column(table, column));

    return text ? text : "?";
}

static char *task_name(const struct frame *frame, enum entity entity, struct key key)
{
    const struct table *threads = &frame->tables[ENTITY_THREAD];

    /* A process has the key of its first thread. */
    return format_text("%s %d (%s)", entity == ENTITY_THREAD ? "thread" : "process", (int)key.id,
                       text_of(threads, table_find(threads, key), "comm"));
}

void pick_row(struct pick *pick, const struct frame *frame, enum entity entity, uint32_t row)
{
    const struct table *table = &frame->tables[entity];

    pick_free(pick);
    pick->entity = entity;
    pick->key = pick->process = table->keys[row];
    if (entity == ENTITY_THREAD && table_owner(table, row) != NO_ROW)
        pick->process = frame->tables[ENTITY_PROCESS].keys[table_owner(table, row)];
    if (entity == ENTITY_THREAD || entity == ENTITY_PROCESS) {
        pick->name = task_name(frame, entity, pick->key);
    } else if (entity == ENTITY_CGROUP) {
        const char *container = cell_text(table, row, table_column(table, "container"));

        pick->cgroup = copy_text(text_of(table, row, "cgroup"));
        pick->name = copy_text(container ? container : pick->cgroup);
    } else if (entity == ENTITY_CPU) {
        pick->name = format_text("CPU %d", (int)pick->key.id);
    } else {
        pick->name = copy_text(
            text_of(table, row,
                    entity == ENTITY_NET || entity == ENTITY_CGROUP_NET ? "interface" : "disk"));
    }
}

void pick_free(struct pick *pick)
{
    free(pick->cgroup);
    free(pick->name);
    *pick = (struct pick){ 0 };
}

bool screen_pick(struct screen *screen, struct pick *pick)
{
    const struct frame *frame = screen_frame(screen);
    const struct pick *detailed = details_subject(screen);
    const struct page *page = screen_page(screen);
    enum entity entity = detailed ? detailed->entity : page->query->view->entity;
    uint32_t row = NO_ROW;

    if (detailed)
        row = table_find(&frame->tables[entity], detailed->key);
    else if (page_has_selection(page) && page->query->group == NO_COLUMN)
        row = query_subject(page->query, page->index).rows[0];
    if (row == NO_ROW) {
        screen_complain(screen, page->query->group == NO_COLUMN
                                    ? "no row is selected"
                                    : "this row is a sum; open it with Enter first");
        return false;
    }
    pick_row(pick, frame, entity, row);
    return true;
}
