#include "results.h"

#include <math.h>
#include <stdio.h>

int hptop_result_count(const struct hptop_plan *plan)
{
    return plan->event_count + plan->ratio_count + 1;
}

const char *hptop_result_name(const struct hptop_plan *plan, int index)
{
    if (index < plan->event_count)
        return plan->events[index].name;
    index -= plan->event_count;
    return index < plan->ratio_count ? plan->ratios[index].name : "elapsed";
}

static void get_event(const struct hptop_plan *plan, const struct hptop_set *set, int index,
                      struct hptop_result *result)
{
    struct hptop_count count = hptop_set_count(set, index);

    result->unit =
        hptop_event_is_clock(&plan->events[index]) ? HPTOP_UNIT_SECONDS : HPTOP_UNIT_COUNT;
    result->value = count.value;
    result->running = count.running;
    result->user_only = plan->events[index].user_only;
    if (isnan(count.value))
        hptop_set_explain(set, index, result->reason, sizeof result->reason);
}

static void get_ratio(const struct hptop_plan *plan, const struct hptop_set *set, double elapsed,
                      const struct hptop_ratio *ratio, struct hptop_result *result)
{
    bool timed = ratio->divisor == HPTOP_WALL_TIME;
    struct hptop_count dividend = hptop_set_count(set, ratio->dividend);
    struct hptop_count divisor =
        timed ? (struct hptop_count){ .value = elapsed } : hptop_set_count(set, ratio->divisor);
    const char *divisor_name = timed ? "elapsed" : plan->events[ratio->divisor].name;

    result->unit = ratio->percent ? HPTOP_UNIT_PERCENT : HPTOP_UNIT_RATIO;
    result->value = divisor.value > 0 ? ratio->factor * dividend.value / divisor.value : NAN;
    result->running = dividend.running;
    result->user_only = plan->events[ratio->dividend].user_only;
    if (isnan(dividend.value))
        snprintf(result->reason, sizeof result->reason, "%s is unknown",
                 plan->events[ratio->dividend].name);
    else if (isnan(result->value))
        snprintf(result->reason, sizeof result->reason, "%s is %s", divisor_name,
                 isnan(divisor.value) ? "unknown" : "0");
}

void hptop_result_get(const struct hptop_plan *plan, const struct hptop_set *set, double elapsed,
                      int index, struct hptop_result *result)
{
    *result = (struct hptop_result){ hptop_result_name(plan, index), HPTOP_UNIT_SECONDS, elapsed,
                                     .running = 100 };
    if (index < plan->event_count)
        get_event(plan, set, index, result);
    else if (index < plan->event_count + plan->ratio_count)
        get_ratio(plan, set, elapsed, &plan->ratios[index - plan->event_count], result);
}
