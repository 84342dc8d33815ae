/* Everything about one row. The panel is a list of sections; see the table in details.c. */
#pragma once

#include "ui/document.h"
#include "ui/inspector.h"

struct details {
    struct pager pager;
    struct pick pick;
    struct catalog *catalog;
    uint32_t row;               /* in the frame being drawn */
    struct inspector inspector; /* for a section to use; stopped when the panel closes */
    bool inspected;             /* starting it has been tried */
};

typedef void details_section(struct details *details, struct screen *screen,
                             struct document *document);

details_section details_add_graphs;

details_section details_add_memory;

/* The row whose details are open, or NULL. */
const struct pick *details_subject(const struct screen *screen);
