/* A page is one list of rows on screen: a tab, or a row that was opened from one. */
#pragma once

#include "query/query.h"
#include "ui/settings.h"
#include "ui/terminal.h"

/* Where a column was last drawn. */
struct slot {
    int column, x, width; /* NO_COLUMN is the sparkline */
};

/* Owns everything in it. */
struct page {
    int tab;                     /* the view that it shows */
    struct view_settings chosen; /* by the user */
    struct query *query;
    bool stale; /* the frame or the query changed since the last run */

    /* What an opened row narrows it to. */
    char *title, *cgroup, *condition;
    pid_t pid;

    size_t index, top; /* of the selected row and of the first in sight */
    bool pinned;       /* the selection follows `selected`, as the user put it there */
    struct key selected;

    int sideways; /* columns scrolled out on the left */
    bool more_on_right;
    ARRAY(int) widths; /* by column; they only grow, so that the table holds still */
    ARRAY(struct slot) slots;
    struct area area;
};

struct page *page_create(int tab, const struct view_settings *chosen);
void page_free(struct page *page);

/* Applies `chosen`, which may be the page's own, within `scope`. On failure nothing changes. */
bool page_configure(struct page *page, const struct view_settings *chosen,
                    const struct scope *scope, const struct schema *schema, struct error *error);
/* Runs the query if it is stale, and finds the selected row again. */
void page_refresh(struct page *page, const struct frame *frame);
void page_select(struct page *page, long index);

static inline bool page_has_selection(const struct page *page)
{
    return page->index < page->query->rows.count;
}

/* The selected row's value in the column of that name. */
struct value page_value(const struct page *page, const char *column);
