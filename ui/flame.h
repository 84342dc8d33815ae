/* The panel with a row's live flame graph, which hangs from its root, or its list of functions. */
#pragma once

#include "ui/flame_result.h"
#include "ui/inspector.h"

struct flame {
    struct panel panel;
    struct inspector inspector;

    uint32_t zoomed, selected; /* nodes of the tree; the second is the first or lies below it */
    char *search;              /* or NULL */
    long top;                  /* the depth on the first line */
    struct area area;          /* of the graph or the list, as last drawn */

    bool listing;
    long listed, list_top; /* positions in the tree's ranking */
};

/* NULL before the first result. */
static inline const struct flame_result *flame_result(const struct flame *flame)
{
    return flame->inspector.insight.payload;
}

/* The columns that a node covers at this zoom. There may be none. */
struct stretch {
    int left, right;
};

struct stretch flame_stretch(const struct flame *flame, uint32_t node);
bool flame_matches(const struct flame *flame, const struct call_function *function);
void flame_draw(struct flame *flame, struct area area);
