#include "analysis/syscall_graph.h"

#include "base/clock.h"

/* A graph of more calls than this is printed in parts. */
enum { LARGEST_GRAPH = 100000, NO_NODE = -1 };

struct node {
    int64_t entered, duration; /* which is negative until it returns */
    uint64_t function;
    unsigned depth;
    int caller;
};

struct graph {
    ARRAY(struct node) nodes;
    int innermost; /* of those that have not returned */
};

static void print_graph(struct call_graphs *graphs, struct graph *graph, pid_t tid)
{
    ARRAY_EACH(node, &graph->nodes) {
        struct trace_line line = { .kind = LINE_GRAPH,
                                   .time = node->entered,
                                   .duration = node->duration < 0
                                                   ? value_unknown(UNREAD)
                                                   : value_number(clock_seconds(node->duration)),
                                   .tid = tid,
                                   .depth = node->depth };

        if (node->duration < 0 || node->duration >= graphs->shortest)
            graphs->print(graphs->context, &line, node->function);
    }
    ARRAY_FREE(&graph->nodes);
    free(graph);
}

static void leave(struct graph *graph, const struct graph_step *step)
{
    while (graph->innermost != NO_NODE &&
           graph->nodes.items[graph->innermost].depth >= step->depth) {
        struct node *node = &graph->nodes.items[graph->innermost];

        if (step->returns && node->depth == step->depth && node->function == step->function)
            node->duration = MAX(step->time - node->entered, 0);
        graph->innermost = node->caller;
    }
}

void graphs_add(struct call_graphs *graphs, const struct graph_step *step)
{
    struct key key = KEY(step->tid, 0);
    struct graph *graph = map_get(&graphs->unfinished, key);

    if (graph)
        leave(graph, step);
    if (graph && (graph->innermost == NO_NODE || graph->nodes.count == LARGEST_GRAPH)) {
        print_graph(graphs, graph, step->tid);
        map_remove(&graphs->unfinished, key);
        graph = NULL;
    }
    if (step->returns)
        return;
    if (!graph) {
        map_put(&graphs->unfinished, key)->pointer = graph = NEW(struct graph);
        graph->innermost = NO_NODE;
    }
    ARRAY_PUSH(&graph->nodes,
               (struct node){ step->time, -1, step->function, step->depth, graph->innermost });
    graph->innermost = (int)graph->nodes.count - 1;
}

void graphs_flush(struct call_graphs *graphs)
{
    MAP_EACH(entry, &graphs->unfinished)
        print_graph(graphs, entry->pointer, (pid_t)entry->key.id);
    map_free(&graphs->unfinished);
}
