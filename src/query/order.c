#include "query/order.h"

#include <math.h>
#include <string.h>

#include "base/bitmap.h"
#include "base/map.h"

#define NOBODY UINT32_MAX

static struct key key_of_value(struct value value)
{
    if (!value_known(value))
        return KEY(0, value.state == NOT_APPLICABLE ? 1 : 2);
    return value.text ? key_of_text(value.text) : key_of_bytes(&value.number, sizeof value.number);
}

void order_group(struct query *query)
{
    size_t count = query->rows.count;
    uint32_t *group_of = allocate(count, sizeof *group_of), first = 0;
    uint32_t *members = allocate(count, sizeof *members);
    result_list groups = { 0 };
    struct map known = { 0 };

    ARRAY_RESERVE(&groups, 1);
    for (size_t i = 0; i < count; i++) {
        struct map_entry *group =
            map_put(&known, key_of_value(query_value(query, i, query->group)));

        if (!group->number) {
            ARRAY_PUSH(&groups, (struct result_row){ .key = group->key });
            group->number = groups.count;
        }
        group_of[i] = (uint32_t)group->number - 1;
        groups.items[group_of[i]].count++;
    }
    ARRAY_EACH(group, &groups) {
        group->first = first;
        first += group->count;
        group->count = 0;
    }
    for (size_t i = 0; i < count; i++) {
        struct result_row *group = &groups.items[group_of[i]];

        members[group->first + group->count++] = query->members.items[i];
    }
    ARRAY_FREE(&query->members);
    ARRAY_FREE(&query->rows);
    query->members = (row_list){ members, count, count };
    query->rows = groups;
    map_free(&known);
    free(group_of);
}

static bool precedes(const struct sort_entry *a, const struct sort_entry *b, int text_direction)
{
    if (a->number != b->number)
        return a->number < b->number;
    if (a->text && b->text && a->text != b->text)
        return strverscmp(a->text, b->text) * text_direction < 0;
    return a->id != b->id ? a->id < b->id : a->index < b->index;
}

/* The cells of the sort column if it is a plain rate, which is 0 wherever they did not change. */
static const struct cells *rate_cells(const struct query *query, int label)
{
    if (query->sort == NO_COLUMN || query->group != NO_COLUMN || query->frozen.count ||
        label != NO_COLUMN)
        return NULL;

    const struct table *table = &query->frame->tables[query->view->entity];
    const struct binding *binding = &query->catalog->bindings.items[query->sort];
    if (binding->formula || (size_t)binding->own >= table->columns.count)
        return NULL;

    const struct metric *metric = table_metric(table, binding->own);
    const struct cells *cells = &table->columns.items[binding->own];
    return metric->kind == COUNTER && metric->show != TOTAL && cells->states ? cells : NULL;
}

static struct sort_entry make_entry(const struct query *query, uint32_t index, int label)
{
    const struct result_row *row = &query->rows.items[index];
    struct sort_entry entry = { .number = INFINITY, .id = row->key.id, .index = index };

    if (query->frozen.count) {
        const struct map_entry *place = map_find(&query->frozen, row->key);

        entry.number = place ? (double)place->number : INFINITY;
        return entry;
    }

    struct value value = query_value(query, index, query->sort);
    if (value_known(value))
        entry.number = query->descending ? -value.number : value.number;
    entry.text =
        value.text || label == NO_COLUMN ? value.text : query_value(query, index, label).text;
    return entry;
}

static size_t end_of_run(const struct sort_entry *entries, size_t start, size_t count,
                         int direction)
{
    while (++start < count && !precedes(&entries[start], &entries[start - 1], direction))
        continue;
    return start;
}

/* Merges the runs that are in order already, of which idle rows make few. */
static void sort_entries(struct sort_entry *entries, size_t count, int direction)
{
    ARRAY(size_t) ends = { 0 };
    ARRAY(struct sort_entry) left = { 0 };

    for (size_t end = 0; end < count;) {
        end = end_of_run(entries, end, count, direction);
        ARRAY_PUSH(&ends, end);
        /* Keeps each run on the stack over twice as long as the next, so merges stay balanced. */
        while (ends.count > 1) {
            size_t start = ends.count > 2 ? ends.items[ends.count - 3] : 0;
            size_t right = ends.items[ends.count - 2], taken = 0;

            if (end < count && right - start > 2 * (end - right))
                break;
            left.count = right - start;
            ARRAY_RESERVE(&left, left.count);
            memcpy(left.items, entries + start, left.count * sizeof *entries);
            while (taken < left.count)
                entries[start++] =
                    right < end && precedes(&entries[right], &left.items[taken], direction)
                        ? entries[right++]
                        : left.items[taken++];
            ends.items[--ends.count - 1] = end;
        }
    }
    ARRAY_FREE(&ends);
    ARRAY_FREE(&left);
}

static int tie_breaking_label(const struct query *query, bool by_text)
{
    int label = query->group != NO_COLUMN ? query->group
                                          : catalog_find(query->catalog, query->view->label, NULL);

    if (by_text || label == NO_COLUMN || catalog_metric(query->catalog, label)->unit != WORDS)
        return NO_COLUMN;
    return label;
}

/* Most rows are idle and nearly in order, so those whose value is 0 are sorted on their own. */
void order_sort(struct query *query)
{
    size_t count = query->rows.count, idle = 0, others = 0;
    bool by_text =
        query->sort != NO_COLUMN && catalog_metric(query->catalog, query->sort)->unit == WORDS;
    int label = tie_breaking_label(query, by_text);
    const struct cells *rates = rate_cells(query, label);

    ARRAY_RESERVE(&query->entries, MAX(count, 1));
    ARRAY_RESERVE(&query->spare_rows, MAX(count, 1));

    struct sort_entry *zeros = query->entries.items;
    for (uint32_t i = 0; i < count; i++) {
        const struct result_row *result = &query->rows.items[i];
        uint32_t row = query->members.items[result->first];
        struct sort_entry entry =
            rates && rates->states[row] == KNOWN && !bitmap_has(rates->changed, row)
                ? (struct sort_entry){ .id = result->key.id, .index = i }
                : make_entry(query, i, label);

        zeros[entry.number == 0 ? idle++ : count - ++others] = entry;
    }

    struct sort_entry *rest = zeros + idle;
    sort_entries(zeros, idle, by_text && query->descending ? -1 : 1);
    sort_entries(rest, others, 1);

    result_list sorted = query->spare_rows;
    for (size_t i = 0, zero = 0, other = 0; i < count; i++) {
        bool take_other = other < others && (zero == idle || rest[other].number < 0);

        sorted.items[i] = query->rows.items[take_other ? rest[other++].index : zeros[zero++].index];
    }
    sorted.count = count;
    query->spare_rows = query->rows;
    query->rows = sorted;
}

struct branch {
    uint32_t parent, child, sibling;
    bool placed;
};

/* What a row is known by, or with `parent`, what its parent is known by. */
static struct key tree_key(const struct query *query, size_t index, int column, bool parent)
{
    const struct table *table = &query->frame->tables[query->view->entity];
    uint32_t row = query->members.items[query->rows.items[index].first];

    if (query->view->parent)
        return key_of_value(query_value(query, index, column));
    return KEY(parent ? table_owner(table, row) : row, 0);
}

static struct branch *find_branches(const struct query *query)
{
    const char *parent_name = query->view->parent ? query->view->parent : "";
    int label = catalog_find(query->catalog, query->view->label, NULL);
    int parent_label = catalog_find(query->catalog, parent_name, NULL);
    struct branch *branches = allocate(query->rows.count, sizeof *branches);
    struct map rows = { 0 };

    for (size_t i = 0; i < query->rows.count; i++) {
        map_put(&rows, tree_key(query, i, label, false))->number = i;
        branches[i] = (struct branch){ NOBODY, NOBODY, NOBODY, false };
    }
    for (size_t i = query->rows.count; i--;) {
        const struct map_entry *parent = map_find(&rows, tree_key(query, i, parent_label, true));

        if (parent && parent->number != i) {
            branches[i].parent = (uint32_t)parent->number;
            branches[i].sibling = branches[parent->number].child;
            branches[parent->number].child = (uint32_t)i;
        }
    }
    map_free(&rows);
    return branches;
}

/* Walks without recursion, since a chain of processes can be as long as it likes. */
static void place_subtree(struct query *query, struct branch *branches, uint32_t root,
                          result_list *placed)
{
    uint32_t depth = 0, hidden_below = NOBODY;
    uint64_t continuing = 0;

    for (uint32_t at = root;;) {
        struct result_row row = query->rows.items[at];

        if (depth <= hidden_below) {
            if (depth && depth < 64)
                continuing = (continuing & ((UINT64_C(1) << depth) - 1)) |
                             (uint64_t)(branches[at].sibling != NOBODY) << depth;
            row.depth = depth;
            row.continuing = continuing;
            row.has_children = branches[at].child != NOBODY;
            row.folded = row.has_children && map_find(&query->folded, row.key);
            hidden_below = row.folded ? depth : NOBODY;
            ARRAY_PUSH(placed, row);
        }
        branches[at].placed = true;
        if (branches[at].child != NOBODY) {
            at = branches[at].child;
            depth++;
            continue;
        }
        for (; at != root && branches[at].sibling == NOBODY; depth--)
            at = branches[at].parent;
        if (at == root)
            return;
        at = branches[at].sibling;
    }
}

void order_tree(struct query *query)
{
    struct branch *branches = find_branches(query);
    result_list placed = { 0 };

    for (uint32_t i = 0; i < query->rows.count; i++)
        if (branches[i].parent == NOBODY)
            place_subtree(query, branches, i, &placed);
    /* A stale parent whose pid was used again can close a circle, which no root leads to. */
    for (uint32_t i = 0; i < query->rows.count; i++)
        if (!branches[i].placed)
            ARRAY_PUSH(&placed, query->rows.items[i]);
    ARRAY_FREE(&query->rows);
    query->rows = placed;
    free(branches);
}
