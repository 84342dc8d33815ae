/*
 * A profile's stacks merged into the tree that a flame graph draws, with the totals of each
 * function. It owns all that is in it, so it can pass between threads.
 */
#pragma once

#include "analysis/profile.h"

/* Node 0 is the root, whose children are the processes. As a link, 0 means none. */
struct call_node {
    uint32_t function, parent, first_child, next_sibling, depth;
    int64_t self, total;
    int64_t left; /* the weight of all that is drawn to its left; siblings go by name */
};

struct call_function {
    char *name;
    enum code_kind kind;
    bool is_code;        /* neither the root nor a process */
    int64_t self, total; /* a recursive call counts once */
};

struct call_tree {
    enum profile_unit unit;
    uint32_t depth;                /* of the deepest node */
    ARRAY(struct call_node) nodes; /* parents come before their children */
    ARRAY(struct call_function) functions;
    ARRAY(uint32_t) ranking; /* the functions that are code, by self and then by total weight */
};

/* Every location must have been named. */
struct call_tree *call_tree_build(const struct profile *profile);
void call_tree_free(struct call_tree *tree);

static inline const struct call_function *call_function_of(const struct call_tree *tree,
                                                           uint32_t node)
{
    return &tree->functions.items[tree->nodes.items[node].function];
}

/* A weight as a percentage of the whole tree's. */
static inline double call_share(const struct call_tree *tree, int64_t weight)
{
    return 100.0 * (double)weight / (double)MAX(tree->nodes.items[0].total, 1);
}

/* The node after this one when parents go before their children, or 0 after the last. */
uint32_t call_tree_next(const struct call_tree *tree, uint32_t node);
