/* The key that shows the selected row's system calls. */
#include "ui/actions.h"
#include "ui/inspector.h"

void act_syscalls(struct screen *screen, struct input input UNUSED)
{
    inspector_open_sheets(screen, INSPECT_SYSCALLS, "System calls of");
}
