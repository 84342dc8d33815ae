/* Acting on a task that was seen in a frame, and never on another that has its pid by now. */
#pragma once

#include "ui/services.h"

/* Opens /proc/PID, which then stays that process's whatever happens to the pid. -1 on failure. */
int task_open(const struct pick *task, struct error *error);
bool task_signal(const struct pick *task, int number, struct error *error);
/* A process is reniced in all its threads. */
bool task_renice(const struct pick *task, int nice, struct error *error);
