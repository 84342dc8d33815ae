/* Names the selected row in terms that outlast the frame. */
#include "model/cell.h"
#include "query/row_name.h"
#include "ui/details.h"

void pick_row(struct pick *pick, const struct frame *frame, enum entity entity, uint32_t row)
{
    const struct table *table = &frame->tables[entity];
    struct buffer name = { 0 };

    pick_free(pick);
    pick->entity = entity;
    pick->key = pick->process = table->keys[row];
    if (entity == ENTITY_THREAD && table_owner(table, row) != NO_ROW)
        pick->process = frame->tables[ENTITY_PROCESS].keys[table_owner(table, row)];
    if (entity == ENTITY_CGROUP)
        replace_text(&pick->cgroup, cell_text(table, row, table_column(table, "cgroup")));
    if (entity == ENTITY_THREAD || entity == ENTITY_PROCESS)
        buffer_add_text(&name, entity == ENTITY_THREAD ? "thread " : "process ");
    row_name(&name, frame, entity, row);
    pick->name = buffer_take(&name);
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
    struct page *page = screen_page(screen);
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
    /* The cursor is still on that row when the user comes back. */
    if (!detailed)
        page_select(page, (long)page->index);
    return true;
}
