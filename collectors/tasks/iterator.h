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
bool iterator_sample(struct iterator *iterator, struct error *error);
bool iterator_serves(const struct iterator *iterator, pid_t pid);
/* The number of threads that it serves. */
size_t iterator_count(const struct iterator *iterator);
