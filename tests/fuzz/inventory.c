/* The inventory's tables, as a stranger's recording may hold them. */
#include "collectors/inventory/inventory.h"
#include "model/cell.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct frame *frame = frame_create();
    struct table *host = &frame->tables[ENTITY_HOST];
    int column = schema_add(&frame->schema, ENTITY_HOST,
                            &(struct metric){ .name = "inventory_disks", .kind = TEXT });
    char *text = copy_bytes((const char *)data, size);
    sheet_list sheets = { 0 };

    cell_set_text(host, table_add(host, KEY(0, 0), NO_ROW, ROW_ADDED), column, text);
    inventory_of_frame(frame, &sheets);
    sheets_free(&sheets);
    free(text);
    frame_free(frame);
    return 0;
}
