#include "analysis/profile_tree.h"

#include <string.h>

struct builder {
    const struct profile *profile;
    struct call_tree *tree;
    struct map functions, children;
    ARRAY(const struct profile_stack *) counted_in; /* for each function, the last stack */
};

static uint32_t find_function(struct builder *builder, struct key key, const char *name,
                              enum code_kind kind, bool is_code)
{
    struct map_entry *entry = map_put(&builder->functions, key);

    if (!entry->number) {
        ARRAY_PUSH(&builder->tree->functions,
                   (struct call_function){ copy_text(name), kind, is_code, 0, 0 });
        ARRAY_PUSH(&builder->counted_in, NULL);
        entry->number = builder->tree->functions.count;
    }
    return (uint32_t)entry->number - 1;
}

static uint32_t descend(struct builder *builder, uint32_t parent, uint32_t function,
                        const struct profile_stack *stack)
{
    struct call_tree *tree = builder->tree;
    struct map_entry *entry = map_put(&builder->children, KEY(parent, function));

    if (!entry->number) {
        uint32_t depth = tree->nodes.items[parent].depth + 1;

        entry->number = tree->nodes.count;
        tree->depth = MAX(tree->depth, depth);
        ARRAY_PUSH(&tree->nodes,
                   (struct call_node){ .function = function, .parent = parent, .depth = depth });
    }
    tree->nodes.items[entry->number].total += stack->weight;
    if (builder->counted_in.items[function] != stack)
        tree->functions.items[function].total += stack->weight;
    builder->counted_in.items[function] = stack;
    return (uint32_t)entry->number;
}

static uint32_t process_function(struct builder *builder, const struct profile_task *task)
{
    char *name = builder->profile->by_name ? copy_text(task->process)
                                           : format_text("%s-%d", task->process, (int)task->pid);
    uint32_t function = find_function(builder, key_of_text(name), name, CODE_LABEL, false);

    free(name);
    return function;
}

static void add_stack(struct builder *builder, const struct profile_stack *stack)
{
    const struct profile *profile = builder->profile;
    struct call_tree *tree = builder->tree;
    uint32_t node =
        descend(builder, 0, process_function(builder, &profile->tasks.items[stack->task]), stack);

    tree->nodes.items[0].total += stack->weight;
    for (size_t depth = stack->depth; depth--;) {
        const struct profile_location *location = profile_frame(profile, stack, depth);

        for (size_t i = location->line_count; i--;) {
            const struct profile_line *line = &profile->lines.items[location->first_line + i];
            struct key key = KEY((uintptr_t)line->name, line->kind == CODE_KERNEL);

            node = descend(builder, node, find_function(builder, key, line->name, line->kind, true),
                           stack);
        }
    }
    tree->nodes.items[node].self += stack->weight;
    tree->functions.items[tree->nodes.items[node].function].self += stack->weight;
}

static int compare_names(const void *left, const void *right, void *tree)
{
    return strcmp(call_function_of(tree, *(const uint32_t *)left)->name,
                  call_function_of(tree, *(const uint32_t *)right)->name);
}

static void lay_out(struct call_tree *tree)
{
    struct call_node *nodes = tree->nodes.items;
    size_t count = tree->nodes.count - 1;
    uint32_t *order = allocate(count + 1, sizeof *order);

    for (uint32_t i = 0; i < count; i++)
        order[i] = i + 1;
    qsort_r(order, count, sizeof *order, compare_names, tree);
    while (count--) {
        struct call_node *node = &nodes[order[count]];

        node->next_sibling = nodes[node->parent].first_child;
        nodes[node->parent].first_child = order[count];
    }
    free(order);
    ARRAY_EACH(parent, &tree->nodes) {
        int64_t left = parent->left;

        for (uint32_t child = parent->first_child; child; child = nodes[child].next_sibling) {
            nodes[child].left = left;
            left += nodes[child].total;
        }
    }
}

static int compare_weights(const void *left, const void *right, void *functions)
{
    const struct call_function *a = (struct call_function *)functions + *(const uint32_t *)left;
    const struct call_function *b = (struct call_function *)functions + *(const uint32_t *)right;

    if (a->self != b->self)
        return COMPARE(b->self, a->self);
    return a->total != b->total ? COMPARE(b->total, a->total) : strcmp(a->name, b->name);
}

static void rank(struct call_tree *tree)
{
    for (uint32_t i = 0; i < tree->functions.count; i++)
        if (tree->functions.items[i].is_code)
            ARRAY_PUSH(&tree->ranking, i);
    if (tree->ranking.count)
        qsort_r(tree->ranking.items, tree->ranking.count, sizeof(uint32_t), compare_weights,
                tree->functions.items);
}

struct call_tree *call_tree_build(const struct profile *profile)
{
    struct call_tree *tree = NEW(struct call_tree);
    struct builder builder = { .profile = profile, .tree = tree };
    uint32_t root = find_function(&builder, KEY(0, 0), "all", CODE_LABEL, false);

    tree->unit = profile->unit;
    ARRAY_PUSH(&tree->nodes, (struct call_node){ .function = root });
    ARRAY_EACH(stack, &profile->stacks)
        if (stack->weight > 0)
            add_stack(&builder, stack);
    lay_out(tree);
    rank(tree);
    map_free(&builder.functions);
    map_free(&builder.children);
    ARRAY_FREE(&builder.counted_in);
    return tree;
}

void call_tree_free(struct call_tree *tree)
{
    if (!tree)
        return;
    ARRAY_EACH(function, &tree->functions)
        free(function->name);
    ARRAY_FREE(&tree->functions);
    ARRAY_FREE(&tree->nodes);
    ARRAY_FREE(&tree->ranking);
    free(tree);
}

uint32_t call_tree_next(const struct call_tree *tree, uint32_t node)
{
    const struct call_node *nodes = tree->nodes.items;

    if (nodes[node].first_child)
        return nodes[node].first_child;
    while (node && !nodes[node].next_sibling)
        node = nodes[node].parent;
    return nodes[node].next_sibling;
}
