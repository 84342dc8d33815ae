#include "collectors/perf/places.h"

int perf_open(const struct perf_event_attr *attr, struct hptop_place place, int leader,
              struct error *error)
{
    int descriptor = hptop_open_event(attr, place, leader);

    if (descriptor >= 0)
        return descriptor;
    *error = (struct error){ .number = -descriptor };
    hptop_explain(attr, place, -descriptor, error->message, sizeof error->message);
    return -1;
}

int perf_open_cgroup(const struct target *target, struct error *error)
{
    int folder =
        target_open_cgroup(target, layout_find(target->layout, CONTROLLER_PERF_EVENT), error);

    if (folder < 0)
        error_prepend(error, "the perf_event controller");
    return folder;
}
