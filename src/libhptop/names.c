#include "names.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tracepoints.h"

#define SOFTWARE(what) .type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_##what, .description =
#define HARDWARE(what) .type = PERF_TYPE_HARDWARE, .config = PERF_COUNT_HW_##what, .description =
#define CACHE(cache, operation, result) \
    .type = PERF_TYPE_HW_CACHE, .config = HPTOP_CACHE_EVENT(cache, operation, result), \
    .description =

const struct hptop_generic hptop_generics[] = {
    { "task-clock", SOFTWARE(TASK_CLOCK) "Time on a CPU" },
    { "cpu-clock", SOFTWARE(CPU_CLOCK) "Time on a CPU, by the CPU's own timer" },
    { "context-switches", "cs", SOFTWARE(CONTEXT_SWITCHES) "Times that a task left a CPU" },
    { "cpu-migrations", "migrations", SOFTWARE(CPU_MIGRATIONS) "Moves from one CPU to another" },
    { "page-faults", "faults", SOFTWARE(PAGE_FAULTS) "Page faults" },
    { "minor-faults", SOFTWARE(PAGE_FAULTS_MIN) "Page faults served from memory" },
    { "major-faults", SOFTWARE(PAGE_FAULTS_MAJ) "Page faults that needed I/O" },
    { "alignment-faults", SOFTWARE(ALIGNMENT_FAULTS) "Unaligned accesses that the kernel mended" },
    { "emulation-faults", SOFTWARE(EMULATION_FAULTS) "Instructions that the kernel emulated" },
    { "cycles", "cpu-cycles", HARDWARE(CPU_CYCLES) "CPU cycles" },
    { "kcycles", HARDWARE(CPU_CYCLES) "CPU cycles in the kernel", .kernel_only = true },
    { "ref-cycles", HARDWARE(REF_CPU_CYCLES) "Cycles at the nominal frequency" },
    { "bus-cycles", HARDWARE(BUS_CYCLES) "Bus cycles" },
    { "instructions", HARDWARE(INSTRUCTIONS) "Instructions retired" },
    { "branches", "branch-instructions", HARDWARE(BRANCH_INSTRUCTIONS) "Branches retired" },
    { "branch-misses", HARDWARE(BRANCH_MISSES) "Mispredicted branches" },
    { "cache-references",
      HARDWARE(CACHE_REFERENCES) "Accesses to the last-level cache, as a rule" },
    { "cache-misses", HARDWARE(CACHE_MISSES) "Those of cache-references that missed" },
    { "stalled-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND) "Cycles with nothing to issue" },
    { "stalled-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND) "Cycles with nothing to retire" },
    { "L1-loads", "L1-dcache-loads", CACHE(L1D, READ, ACCESS) "Level 1 data cache reads" },
    { "L1-misses", "L1-dcache-load-misses", CACHE(L1D, READ, MISS) "Level 1 data read misses" },
    { "L1-dcache-stores", CACHE(L1D, WRITE, ACCESS) "Level 1 data cache writes" },
    { "L1-icache-loads", CACHE(L1I, READ, ACCESS) "Level 1 instruction cache reads" },
    { "L1-icache-load-misses", CACHE(L1I, READ, MISS) "Level 1 instruction cache misses" },
    { "LLC-loads", CACHE(LL, READ, ACCESS) "Last-level cache reads" },
    { "LLC-misses", "LLC-load-misses", CACHE(LL, READ, MISS) "Last-level cache read misses" },
    { "LLC-stores", CACHE(LL, WRITE, ACCESS) "Last-level cache writes" },
    { "LLC-store-misses", CACHE(LL, WRITE, MISS) "Last-level cache write misses" },
    { "dTLB-loads", CACHE(DTLB, READ, ACCESS) "Data TLB look-ups for reads" },
    { "dTLB-misses", "dTLB-load-misses", CACHE(DTLB, READ, MISS) "Data TLB misses on reads" },
    { "iTLB-misses", "iTLB-load-misses", CACHE(ITLB, READ, MISS) "Instruction TLB misses" },
    { 0 },
};

bool hptop_event_is_clock(const struct hptop_event *event)
{
    return event->attr.type == PERF_TYPE_SOFTWARE && event->attr.config <= PERF_COUNT_SW_TASK_CLOCK;
}

bool hptop_event_is_software(const struct hptop_event *event)
{
    return event->attr.type == PERF_TYPE_SOFTWARE || event->attr.type == PERF_TYPE_TRACEPOINT;
}

static bool find_generic(const char *name, struct perf_event_attr *attr)
{
    for (const struct hptop_generic *generic = hptop_generics; generic->name; generic++) {
        if (strcasecmp(name, generic->name) != 0 &&
            (!generic->alias || strcasecmp(name, generic->alias) != 0))
            continue;
        attr->type = generic->type;
        attr->config = generic->config;
        attr->exclude_user = generic->kernel_only;
        return true;
    }
    return false;
}

static bool find_raw(const char *name, struct perf_event_attr *attr)
{
    size_t digits = *name == 'r' ? strspn(name + 1, "0123456789abcdefABCDEF") : 0;

    if (!digits || digits > 2 * sizeof attr->config || name[1 + digits])
        return false;
    attr->type = PERF_TYPE_RAW;
    attr->config = strtoull(name + 1, NULL, 16);
    return true;
}

/* A generic or raw event, with :u, :k or :uk for the side to count. */
static bool find_portable(struct hptop_event *event)
{
    char stem[sizeof event->name];
    size_t length = strcspn(event->name, ":");
    const char *sides = event->name[length] ? event->name + length + 1 : "uk";

    snprintf(stem, sizeof stem, "%.*s", (int)length, event->name);
    if (!*sides || sides[strspn(sides, "uk")] ||
        (!find_generic(stem, &event->attr) && !find_raw(stem, &event->attr)))
        return false;
    event->attr.exclude_user |= !strchr(sides, 'u');
    event->attr.exclude_kernel = !strchr(sides, 'k');
    event->attr.exclude_hv = event->attr.exclude_user || event->attr.exclude_kernel;
    event->every_core_type = event->attr.type != PERF_TYPE_SOFTWARE;
    return !event->attr.exclude_user || !event->attr.exclude_kernel;
}

static size_t least(size_t a, size_t b)
{
    return a < b ? a : b;
}

/* The edits from `typed`, which is no longer than a name may be, to `name`. */
static size_t distance(const char *typed, const char *name)
{
    size_t row[HPTOP_LONGEST_NAME + 1], length = strlen(typed);

    for (size_t i = 0; i <= length; i++)
        row[i] = i;
    for (; *name; name++) {
        size_t diagonal = row[0]++;

        for (size_t i = 1; i <= length; i++) {
            bool differ = tolower((unsigned char)typed[i - 1]) != tolower((unsigned char)*name);
            size_t best = least(diagonal + differ, least(row[i - 1], row[i]) + 1);

            diagonal = row[i];
            row[i] = best;
        }
    }
    return row[length];
}

struct suggestion {
    const char *typed;
    size_t distance;
    char name[HPTOP_LONGEST_NAME + 1];
};

/* A name is also offered for what follows its PMU or subsystem. */
static void offer(void *context, const char *name, const char *description __attribute__((unused)))
{
    struct suggestion *best = context;
    const char *stem = name + strcspn(name, ":");
    size_t edits = distance(best->typed, name);

    if (*stem)
        edits = least(edits, distance(best->typed, stem + strspn(stem, ":")));
    if (edits < best->distance) {
        best->distance = edits;
        snprintf(best->name, sizeof best->name, "%s", name);
    }
}

static void suggest(struct suggestion *best)
{
    best->distance = strlen(best->typed) / 3 + 2;
    for (const struct hptop_generic *generic = hptop_generics; generic->name; generic++) {
        offer(best, generic->name, NULL);
        if (generic->alias)
            offer(best, generic->alias, NULL);
    }
    hptop_model_each(offer, best);
    hptop_tracepoint_each("*", offer, best);
}

void hptop_explain_tracefs(int number, char *text, size_t size)
{
    char words[128];

    snprintf(text, size,
             "cannot look up tracepoints: %s; run as root, or with CAP_PERFMON and a readable "
             "/sys/kernel/tracing",
             strerror_r(number, words, sizeof words));
}

static bool looks_like_tracepoint(const char *name)
{
    const char *colon = strchr(name, ':');

    return colon && colon > name && strlen(colon + 1) > strlen("uk") && !strchr(colon + 1, ':');
}

bool hptop_event_find(const char *name, struct hptop_event *event, char *error, size_t size)
{
    struct suggestion best = { .typed = event->name };
    const char *why = NULL;
    uint64_t id = 0;

    *event = (struct hptop_event){ 0 };
    snprintf(event->name, sizeof event->name, "%s", name);
    if (find_portable(event))
        return true;

    int tracefs = looks_like_tracepoint(name) ? hptop_tracepoint_id(name, &id) : ENOENT;
    event->attr = (struct perf_event_attr){ .type = PERF_TYPE_TRACEPOINT, .config = id };
    if (!tracefs)
        return true;

    enum hptop_lookup lookup = hptop_model_encode(name, &event->attr, sizeof event->attr, &why);
    if (lookup == HPTOP_UNKNOWN && tracefs != ENOENT) {
        event->problem = tracefs;
        hptop_explain_tracefs(tracefs, event->reason, sizeof event->reason);
    }
    if (lookup == HPTOP_FOUND || event->problem)
        return true;
    suggest(&best);
    if (*best.name)
        snprintf(error, size, "unknown event '%s'; did you mean '%s'?", name, best.name);
    else if (lookup == HPTOP_MALFORMED)
        snprintf(error, size, "unknown event '%s': %s; see 'hptop list events'", name, why);
    else
        snprintf(error, size, "unknown event '%s'; see 'hptop list events'", name);
    return false;
}
