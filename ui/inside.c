/* Looking inside the selected row: its open files, and its memory by class. */
#include "ui/actions.h"
#include "ui/details.h"

void act_files(struct screen *screen, struct input input UNUSED)
{
    inspector_open_sheets(screen, INSPECT_FILES, "Files of");
}

/* Recordings do not hold this, and the past must not be shown with the present's memory. */
void details_add_memory(struct details *details, struct screen *screen, struct document *document)
{
    struct inspector *inspector = &details->inspector;

    if (!screen->services->inspect || !screen->following ||
        (details->pick.entity != ENTITY_PROCESS && details->pick.entity != ENTITY_THREAD))
        return;
    if (!details->inspected)
        inspector_start(inspector, screen, INSPECT_MEMORY, "Memory of");
    details->inspected = true;
    inspector_update(inspector, screen);
    document_add_sheets(document, &inspector->insight.sheets);
}
