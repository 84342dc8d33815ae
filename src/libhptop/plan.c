#include "plan.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "syscall.h"
#include "tracepoints.h"

#define DEVICES "/sys/bus/event_source/devices"

enum { SOFTWARE_GROUP = -1, PMU_TYPE_SHIFT = 32 };

static const struct formula {
    const char *name, *dividend, *divisor;
    double factor;
    const char *description;
} formulas[] = {
    { "CPUs", "task-clock", NULL, 1, "CPUs kept busy" },
    { "GHz", "cycles", "task-clock", 1e-9, "Cycles per nanosecond on a CPU" },
    { "IPC", "instructions", "cycles", 1, "Instructions per cycle" },
    { "L1-miss-rate", "L1-misses", "L1-loads", 100, "Level 1 data reads that missed" },
    { "LLC-miss-rate", "LLC-misses", "LLC-loads", 100, "Last-level cache reads that missed" },
    { "cache-miss-rate", "cache-misses", "cache-references", 100, "Cache references that missed" },
    { "dTLB-miss-rate", "dTLB-misses", "dTLB-loads", 100, "Reads that missed the data TLB" },
    { "branch-miss-rate", "branch-misses", "branches", 100, "Branches that were mispredicted" },
};

_Static_assert(sizeof formulas / sizeof *formulas == HPTOP_MOST_RATIOS, "a place for each ratio");

/* Only the PMUs of cores have a file named cpus. */
void hptop_plan_init(struct hptop_plan *plan)
{
    DIR *devices = opendir(DEVICES);
    int count = 0;
    char type[32];

    memset(plan, 0, sizeof *plan);
    for (struct dirent *pmu;
         devices && count < HPTOP_MOST_CORE_TYPES && (pmu = readdir(devices));) {
        struct hptop_core_type *core = &plan->core_types[count];

        if (hptop_read_text(core->cpus, sizeof core->cpus, DEVICES "/%s/cpus", pmu->d_name) &&
            *core->cpus && hptop_read_text(type, sizeof type, DEVICES "/%s/type", pmu->d_name)) {
            core->type = (uint32_t)strtoul(type, NULL, 10);
            count++;
        }
    }
    plan->core_type_count = count > 1 ? count : 0;
    if (devices)
        closedir(devices);
}

int hptop_plan_parts(const struct hptop_plan *plan, const struct hptop_event *event)
{
    return event->every_core_type && plan->core_type_count ? plan->core_type_count : 1;
}

static bool lists_cpu(const char *list, int cpu)
{
    while (isdigit((unsigned char)*list)) {
        char *end;
        long first = strtol(list, &end, 10), last = *end == '-' ? strtol(end + 1, &end, 10) : first;

        if (cpu >= first && cpu <= last)
            return true;
        list = end + (*end == ',');
    }
    return false;
}

bool hptop_plan_part(const struct hptop_plan *plan, const struct hptop_event *event, int part,
                     int cpu, struct perf_event_attr *attr)
{
    const struct hptop_core_type *core = &plan->core_types[part];

    *attr = event->attr;
    if (hptop_plan_parts(plan, event) == 1)
        return true;
    if (attr->type == PERF_TYPE_RAW)
        attr->type = core->type;
    else
        attr->config |= (uint64_t)core->type << PMU_TYPE_SHIFT;
    return cpu < 0 || lists_cpu(core->cpus, cpu);
}

static int try_parts(const struct hptop_plan *plan, const struct hptop_event *event)
{
    struct perf_event_attr attr;

    for (int part = 0; part < hptop_plan_parts(plan, event); part++) {
        hptop_plan_part(plan, event, part, -1, &attr);
        attr.disabled = 1;

        int descriptor = hptop_open_event(&attr, (struct hptop_place){ .cpu = -1 }, -1);
        if (descriptor < 0)
            return -descriptor;
        close(descriptor);
    }
    return 0;
}

/* What only ever happens in the kernel would count as 0 on the user side. */
static bool has_user_side(const struct perf_event_attr *attr)
{
    return !attr->exclude_user && attr->type != PERF_TYPE_TRACEPOINT &&
           (attr->type != PERF_TYPE_SOFTWARE || (attr->config != PERF_COUNT_SW_CONTEXT_SWITCHES &&
                                                 attr->config != PERF_COUNT_SW_CPU_MIGRATIONS));
}

void hptop_plan_try(const struct hptop_plan *plan, struct hptop_event *event)
{
    event->problem = try_parts(plan, event);
    if ((event->problem == EACCES || event->problem == EPERM) && !event->attr.exclude_kernel &&
        has_user_side(&event->attr)) {
        event->attr.exclude_kernel = event->attr.exclude_hv = 1;
        event->problem = try_parts(plan, event);
        /* The clocks run on in the kernel regardless. */
        event->user_only = !event->problem && !hptop_event_is_clock(event);
    }
    if (event->problem)
        hptop_explain(&event->attr, (struct hptop_place){ .cpu = -1 }, event->problem,
                      event->reason, sizeof event->reason);
}

struct addition {
    struct hptop_plan *plan;
    char *error;
    size_t size, matches;
    bool failed;
};

static void add_event(void *context, const char *name,
                      const char *description __attribute__((unused)))
{
    struct addition *addition = context;
    struct hptop_plan *plan = addition->plan;

    addition->matches++;
    for (int i = 0; i < plan->event_count; i++)
        if (strcasecmp(plan->events[i].name, name) == 0)
            return;
    if (addition->failed)
        return;
    addition->failed = true;
    if (plan->event_count == HPTOP_MOST_EVENTS) {
        snprintf(addition->error, addition->size, "at most %d events can be counted at once",
                 HPTOP_MOST_EVENTS);
    } else if (hptop_event_find(name, &plan->events[plan->event_count], addition->error,
                                addition->size)) {
        plan->event_count++;
        addition->failed = false;
    }
}

static void add_matches(struct addition *addition, const char *pattern)
{
    size_t before = addition->matches;
    int cause = hptop_tracepoint_each(pattern, add_event, addition);

    if (cause)
        hptop_explain_tracefs(cause, addition->error, addition->size);
    else if (addition->matches == before)
        snprintf(addition->error, addition->size,
                 "no tracepoint matches '%s'; see 'hptop list events'", pattern);
    addition->failed |= cause || addition->matches == before;
}

static bool is_spelt_well(const char *name, size_t length)
{
    for (size_t i = 0; i < length; i++)
        if ((unsigned char)name[i] > 'z' || (!isalnum(name[i]) && !strchr("_-.:=*?", name[i])))
            return false;
    return length <= HPTOP_LONGEST_NAME;
}

static void add_list(struct addition *addition, const char *list)
{
    char name[HPTOP_LONGEST_NAME + 1];

    while (!addition->failed && *(list += strspn(list, ", "))) {
        size_t length = strcspn(list, ", ");

        snprintf(name, sizeof name, "%.*s", (int)length, list);
        if (!is_spelt_well(list, length)) {
            snprintf(addition->error, addition->size,
                     "an event's name is at most %d letters, digits and characters of _-.:=*?",
                     HPTOP_LONGEST_NAME);
            addition->failed = true;
        } else if (strcasecmp(name, "default") == 0) {
            add_list(addition, HPTOP_DEFAULT_EVENTS);
        } else if (strpbrk(name, "*?")) {
            add_matches(addition, name);
        } else {
            add_event(addition, name, NULL);
        }
        list += length;
    }
}

/* Whether the event is this generic one, under any spelling. */
static bool is_generic(const struct hptop_event *event, const char *name)
{
    const struct hptop_generic *generic = hptop_generics;

    while (strcmp(generic->name, name) != 0)
        generic++;
    return event->attr.type == generic->type && event->attr.config == generic->config;
}

static bool sides_agree(const struct hptop_event *dividend, const struct hptop_event *divisor)
{
    if (hptop_event_is_clock(divisor))
        return !dividend->attr.exclude_user && !dividend->attr.exclude_kernel;
    return dividend->attr.exclude_user == divisor->attr.exclude_user &&
           dividend->attr.exclude_kernel == divisor->attr.exclude_kernel;
}

static bool find_operands(const struct hptop_plan *plan, const struct formula *formula,
                          struct hptop_ratio *ratio)
{
    for (ratio->dividend = 0; ratio->dividend < plan->event_count; ratio->dividend++) {
        const struct hptop_event *dividend = &plan->events[ratio->dividend];

        if (!is_generic(dividend, formula->dividend))
            continue;
        ratio->divisor = HPTOP_WALL_TIME;
        if (!formula->divisor)
            return true;
        for (ratio->divisor = 0; ratio->divisor < plan->event_count; ratio->divisor++)
            if (is_generic(&plan->events[ratio->divisor], formula->divisor) &&
                sides_agree(dividend, &plan->events[ratio->divisor]))
                return true;
    }
    return false;
}

static void add_ratio(struct hptop_plan *plan, const struct formula *formula)
{
    struct hptop_ratio ratio = { formula->name, formula->description, .factor = formula->factor,
                                 .percent = formula->factor == 100 };

    if (!find_operands(plan, formula, &ratio))
        return;
    plan->ratios[plan->ratio_count++] = ratio;
    if (formula->divisor && !hptop_event_is_software(&plan->events[ratio.divisor]))
        plan->events[ratio.dividend].group = plan->events[ratio.divisor].group;
}

bool hptop_plan_make(struct hptop_plan *plan, const char *list, char *error, size_t size)
{
    struct addition addition = { plan, error, size, 0, false };

    hptop_plan_init(plan);
    add_list(&addition, list);
    if (!addition.failed && !plan->event_count)
        snprintf(error, size, "the list of events is empty");
    if (addition.failed || !plan->event_count)
        return false;
    for (int i = 0; i < plan->event_count; i++)
        plan->events[i].group = hptop_event_is_software(&plan->events[i]) ? SOFTWARE_GROUP : i;
    /* Before the events are tried, so that one list has the same ratios for every user. */
    for (int i = 0; i < HPTOP_MOST_RATIOS; i++)
        add_ratio(plan, &formulas[i]);
    /* Closing a tracepoint takes the kernel many milliseconds. */
    for (int i = 0; i < plan->event_count; i++)
        if (plan->events[i].attr.type != PERF_TYPE_TRACEPOINT)
            hptop_plan_try(plan, &plan->events[i]);
    return true;
}
