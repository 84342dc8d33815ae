/*
 * The BPF source of tasks. The kernel walks them all, and describes only those that changed; the
 * others cost hptop a comparison each. It leaves alone the processes that procfs serves.
 */
#pragma once

#include "collectors/tasks/tasks.h"

struct probes;

struct iterator *iterator_create(struct tasks *tasks, struct probes *probes);
/* Leaves the rows. */
void iterator_free(struct iterator *iterator);
/* Takes the processes that it serves out of `listing`, and adds any that it gives up. */
bool iterator_sample(struct iterator *iterator, pid_list *listing, struct error *error);
/* The number of threads that it serves. */
size_t iterator_count(const struct iterator *iterator);
