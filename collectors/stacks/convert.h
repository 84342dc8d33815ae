/* Makes a profile from a file of `perf record`, with the same unwinder and symbols as a live one.
 */
#pragma once

#include <stdio.h>

#include "collectors/stacks/profiler.h"

/*
 * Of the request, only `symfs` matters, and `weight`, which names one of the file's events.
 * The profile starts empty; free it whether or not this succeeds. `report` may be NULL.
 */
bool convert_perf_data(FILE *stream, const struct profile_request *request, progress_report *report,
                       struct profile *profile, struct error *error);
