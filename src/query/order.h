/* The steps of query_run() that arrange a query's rows. */
#pragma once

#include "query/query.h"

/* Merges the rows that agree in the group column. */
void order_group(struct query *query);
/* Unknown values come last in either direction. */
void order_sort(struct query *query);
/* Puts each row after its parent, keeping the order of siblings. Orphans become roots. */
void order_tree(struct query *query);
