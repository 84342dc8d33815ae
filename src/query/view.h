/* The built-in views. A view is only data: an entity and what to show of it by default. */
#pragma once

#include "base/error.h"
#include "model/metric.h"

struct view {
    const char *name, *title;
    enum entity entity;
    const char *label;   /* the column that names a row, and orders rows that tie */
    const char *parent;  /* the column with the label of a row's parent in a tree, or NULL */
    const char *columns; /* in the order shown */
    const char *spare;   /* the columns that a narrow screen does without, first to go first */
    const char *sort;
    const char *inner_label;     /* the label as a container sees it; follows it under -G */
    const char *summed_columns;  /* when rows are summed by user, command or container */
    const struct view *attached; /* takes this one's place under -G */
};

/* The screen has a tab for each of those before VIEW_HOST. */
enum {
    VIEW_PROCS,
    VIEW_THREADS,
    VIEW_CGROUPS,
    VIEW_DISKS,
    VIEW_CPUS,
    VIEW_NETS,
    VIEW_HOST,
    VIEW_FINDINGS,
    VIEW_COUNT
};

extern const struct view views[VIEW_COUNT];

const struct view *view_find(const char *name, struct error *error);
