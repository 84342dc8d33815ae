/* Going on in the background, once it is certain that nothing stands in the way. */
#pragma once

#include "base/error.h"

/*
 * Forks, before any thread exists. The child gets a descriptor for background_ready(). The parent
 * gets -1 once the child is ready, when its pid is printed, or has failed and said why, when
 * `status` is its exit status.
 */
bool background_fork(int *ready, int *status, struct error *error);
/* Lets the parent return, and lets go of its terminal and pipes. Does nothing for -1. */
void background_ready(int *ready);
