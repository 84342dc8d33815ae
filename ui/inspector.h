/* The screen's side of an inspection: live work on the selected row, and its latest result. */
#pragma once

#include "ui/screen.h"

/* Zeroed is idle. */
struct inspector {
    struct inspection *inspection;
    struct insight insight;
    char *title;
};

/* Starts on the selected thread, process or cgroup. False, with a complaint, if it cannot. */
bool inspector_start(struct inspector *inspector, struct screen *screen, enum inspection_kind kind,
                     const char *what);
/* Takes the newest result, unless the screen is paused. True if there was one. */
bool inspector_update(struct inspector *inspector, const struct screen *screen);
void inspector_stop(struct inspector *inspector, const struct screen *screen);

/* Opens a panel that shows an inspection's sheets. `what` starts its title. */
void inspector_open_sheets(struct screen *screen, enum inspection_kind kind, const char *what);
