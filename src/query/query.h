/* A query picks, sums and orders the rows of a view, and gives typed cells to every output. */
#pragma once

#include "model/focus.h"
#include "query/evaluate.h"
#include "query/scope.h"
#include "query/view.h"

/* Texts as the user types them. NULL takes the view's default. */
struct query_request {
    const struct view *view;
    const char *columns, *sort, *filter;
    const char *condition; /* a second filter, which the user did not type */
    const char *group;     /* sums the rows that agree in this column */
    bool tree;
    bool attached;    /* to a cgroup */
    bool all_columns; /* the default is every column that is not hidden */
};

/* See order.c. */
struct sort_entry {
    double number; /* smallest first; infinite if unknown */
    const char *text;
    uint64_t id; /* settles ties */
    uint32_t index;
};

struct result_row {
    struct key key;
    uint32_t first, count; /* its rows in the table, as a range of `members` */
    uint32_t depth;        /* these four describe its place in a tree */
    bool has_children, folded;
    uint64_t continuing; /* bit N: its ancestor at depth N, or itself, has a later sibling */
};

typedef ARRAY(int) column_list;
typedef ARRAY(struct result_row) result_list;

/* Callers read all of this, and write only the last three. */
struct query {
    const struct view *view;
    struct catalog *catalog;
    column_list columns;
    int sort, group; /* columns; `group` may be NO_COLUMN */
    bool descending, tree, attached;
    struct expression *filter, *condition;

    const struct frame *frame; /* of the last run */
    result_list rows;
    row_list members;
    result_list spare_rows; /* these two are room for sorting, kept to spare the page faults */
    ARRAY(struct sort_entry) entries;

    struct scope scope;
    struct map folded; /* the keys of tree rows whose descendants are left out */
    struct map frozen; /* see query_freeze() */
};

struct query *query_create(void);
void query_free(struct query *query);

/* On failure the query stays as it was. */
bool query_configure(struct query *query, const struct query_request *request,
                     const struct schema *schema, struct error *error);
/* Whether the order is by this column, or by a hidden sum of it, as `block` is of io_read. */
bool query_sorts_by(const struct query *query, int column);
bool query_shows_sort(const struct query *query);
/* Adds the column that is sorted by, unless the order can be seen already. */
void query_add_sort(struct query *query);
/* The result is valid until the frame changes. */
void query_run(struct query *query, const struct frame *frame);
/* While frozen, rows keep the order that they have now, and new ones follow them. */
void query_freeze(struct query *query, bool frozen);

struct subject query_subject(const struct query *query, size_t row);
/* `column` is one of the catalog's, shown or not. */
struct value query_value(const struct query *query, size_t row, int column);
/* The index of the row with this key, or -1. */
long query_find(const struct query *query, struct key key);
/* Adds the attached cgroup and the costly columns that the query needs for all of its rows. */
void query_demand(const struct query *query, bool all_rows_shown, struct focus *focus);
/* The column in which a tree is drawn, or NO_COLUMN if the rows are no tree. */
int query_tree_column(const struct query *query);
