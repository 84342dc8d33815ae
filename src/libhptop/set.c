#include "set.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { MOST_RETRIES = 2000, RETRY_MICROSECONDS = 500 };

struct reading {
    uint64_t count, enabled, running;
};

struct counter {
    int descriptor; /* -1 once closed */
    int event, part;
    int leader; /* the counter of this site that leads its group, which may be itself */
    struct reading last, mark;
};

/* The counters of one place, in the order opened. */
struct site {
    struct hptop_place place;
    unsigned flags;
    struct counter *counters;
    int count;
};

struct failure {
    int number;
    struct hptop_place place;
};

struct hptop_set {
    const struct hptop_plan *plan;
    struct site *sites;
    size_t site_count;
    bool running;
    struct failure failures[]; /* for each event */
};

struct hptop_set *hptop_set_create(const struct hptop_plan *plan)
{
    struct hptop_set *set = calloc(1, sizeof *set + plan->event_count * sizeof *set->failures);

    if (!set)
        return NULL;
    set->plan = plan;
    for (int event = 0; event < set->plan->event_count; event++)
        set->failures[event].number = plan->events[event].problem;
    return set;
}

static void close_site(struct site *site)
{
    for (int i = site->count; i--;) {
        if (site->counters[i].descriptor >= 0)
            close(site->counters[i].descriptor);
        site->counters[i].descriptor = -1;
    }
}

void hptop_set_free(struct hptop_set *set)
{
    if (!set)
        return;
    for (size_t i = 0; i < set->site_count; i++) {
        close_site(&set->sites[i]);
        free(set->sites[i].counters);
    }
    free(set->sites);
    free(set);
}

/* site->count if there is none yet. */
static int find_leader(const struct hptop_set *set, const struct site *site, int event, int part)
{
    const struct hptop_event *events = set->plan->events;
    int i = 0;

    while (i < site->count && (site->counters[i].part != part ||
                               events[site->counters[i].event].group != events[event].group))
        i++;
    return i;
}

static int open_counter(struct site *site, struct perf_event_attr attr, int leader)
{
    bool leads = leader == site->count;

    attr.disabled = leads;
    attr.enable_on_exec = leads && site->flags & HPTOP_SET_ON_EXEC;
    attr.inherit = (site->flags & HPTOP_SET_INHERIT) != 0;
    attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING |
                       (site->flags & HPTOP_SET_READ_GROUPS ? PERF_FORMAT_GROUP : 0);
    return hptop_open_event(&attr, site->place, leads ? -1 : site->counters[leader].descriptor);
}

/* Returns 0 or an errno. */
static int open_at(struct hptop_set *set, struct site *site, int event)
{
    const struct hptop_event *wanted = &set->plan->events[event];
    struct perf_event_attr attr;

    for (int part = 0; part < hptop_plan_parts(set->plan, wanted); part++) {
        if (!hptop_plan_part(set->plan, wanted, part, site->place.cpu, &attr))
            continue;

        int leader = find_leader(set, site, event, part);
        int descriptor = open_counter(site, attr, leader);
        /* A PMU with few free counters refuses the group, but can take its members in turn. */
        if (descriptor == -EINVAL && leader < site->count)
            descriptor = open_counter(site, attr, leader = site->count);
        if (descriptor < 0)
            return -descriptor;
        site->counters[site->count++] =
            (struct counter){ descriptor, event, part, .leader = leader };
    }
    return 0;
}

static void open_event(struct hptop_set *set, size_t first, int event)
{
    struct failure *failure = &set->failures[event];
    size_t gone = 0;

    for (size_t i = first; !failure->number && i < set->site_count; i++) {
        struct hptop_place place = set->sites[i].place;
        int number = open_at(set, &set->sites[i], event);
        bool vanished = number == ESRCH || (number == ENODEV && place.cpu >= 0);

        if (number && (!vanished || ++gone == set->site_count))
            *failure = (struct failure){ number, place };
    }
    /* Its descriptors may be just what the next event lacks. */
    for (size_t i = first; failure->number && i < set->site_count; i++) {
        struct site *site = &set->sites[i];

        while (site->count && site->counters[site->count - 1].event == event)
            close(site->counters[--site->count].descriptor);
    }
}

static void switch_sites(struct hptop_set *set, size_t first, unsigned long request)
{
    for (size_t i = first; i < set->site_count; i++) {
        const struct site *site = &set->sites[i];

        if (request == PERF_EVENT_IOC_ENABLE && site->flags & HPTOP_SET_ON_EXEC)
            continue;
        /* Hardware comes late in the usual lists, and should see little of the other calls. */
        for (int step = 0; step < site->count; step++) {
            int at = request == PERF_EVENT_IOC_ENABLE ? step : site->count - 1 - step;

            if (site->counters[at].leader == at && site->counters[at].descriptor >= 0)
                ioctl(site->counters[at].descriptor, request, 0);
        }
    }
}

bool hptop_set_open(struct hptop_set *set, const struct hptop_place *places, size_t count,
                    unsigned flags)
{
    size_t first = set->site_count, most = 1;
    struct site *sites = reallocarray(set->sites, first + count + 1, sizeof *sites);

    if (!sites)
        return false;
    set->sites = sites;
    for (int event = 0; event < set->plan->event_count; event++)
        if (!set->failures[event].number)
            most += hptop_plan_parts(set->plan, &set->plan->events[event]);
    for (size_t i = 0; i < count; i++) {
        sites[first + i] =
            (struct site){ places[i], flags, calloc(most, sizeof(struct counter)), 0 };
        if (!sites[first + i].counters)
            return false;
        set->site_count++;
    }
    for (int event = 0; event < set->plan->event_count; event++)
        open_event(set, first, event);
    if (set->running)
        switch_sites(set, first, PERF_EVENT_IOC_ENABLE);
    return true;
}

void hptop_set_start(struct hptop_set *set)
{
    set->running = true;
    switch_sites(set, 0, PERF_EVENT_IOC_ENABLE);
}

void hptop_set_stop(struct hptop_set *set)
{
    switch_sites(set, 0, PERF_EVENT_IOC_DISABLE);
    set->running = false;
}

/* Returns 0 or an errno. ECHILD lasts while a child's copy of the group is being taken apart. */
static int read_words(int descriptor, void *words, size_t size)
{
    ssize_t length = read(descriptor, words, size);

    for (int retry = 0; length < 0 && errno == ECHILD && retry < MOST_RETRIES; retry++) {
        usleep(RETRY_MICROSECONDS);
        length = read(descriptor, words, size);
    }
    return length > 0 ? 0 : length < 0 ? errno : ENODATA;
}

static void read_group(struct hptop_set *set, struct site *site, int leader)
{
    struct {
        uint64_t members, enabled, running, counts[HPTOP_MOST_EVENTS];
    } group;
    int number = read_words(site->counters[leader].descriptor, &group, sizeof group);
    size_t member = 0;

    for (struct counter *each = site->counters + leader; each < site->counters + site->count;
         each++) {
        if (each->leader != leader)
            continue;
        if (!number && member < group.members)
            each->last = (struct reading){ group.counts[member++], group.enabled, group.running };
        else
            set->failures[each->event] = (struct failure){ number ? number : ENODATA, site->place };
    }
}

static void read_site(struct hptop_set *set, struct site *site)
{
    for (int i = 0; i < site->count; i++) {
        struct counter *counter = &site->counters[i];
        int number;

        if (counter->descriptor < 0)
            continue;
        if (site->flags & HPTOP_SET_READ_GROUPS) {
            if (counter->leader == i)
                read_group(set, site, i);
        } else if ((number =
                        read_words(counter->descriptor, &counter->last, sizeof counter->last))) {
            set->failures[counter->event] = (struct failure){ number, site->place };
        }
    }
}

void hptop_set_read(struct hptop_set *set)
{
    for (size_t i = 0; i < set->site_count; i++)
        read_site(set, &set->sites[i]);
}

void hptop_set_close_cpu(struct hptop_set *set, int cpu)
{
    for (size_t i = 0; i < set->site_count; i++) {
        if (set->sites[i].place.cpu == cpu) {
            read_site(set, &set->sites[i]);
            close_site(&set->sites[i]);
        }
    }
}

void hptop_set_mark(struct hptop_set *set)
{
    size_t kept = 0;

    for (size_t i = 0; i < set->site_count; i++) {
        struct site *site = &set->sites[i];

        for (int at = 0; at < site->count; at++)
            site->counters[at].mark = site->counters[at].last;
        if (site->count && site->counters[0].descriptor >= 0)
            set->sites[kept++] = *site;
        else
            free(site->counters);
    }
    set->site_count = kept;
}

static uint64_t growth(uint64_t now, uint64_t before)
{
    return now > before ? now - before : 0;
}

/* On a hybrid CPU every part is enabled all the time, and runs only on its own type of core. */
static struct reading site_growth(const struct site *site, int event)
{
    struct reading sum = { 0 };

    for (int i = 0; i < site->count; i++) {
        const struct counter *counter = &site->counters[i];

        if (counter->event != event)
            continue;

        uint64_t enabled = growth(counter->last.enabled, counter->mark.enabled);
        sum.count += growth(counter->last.count, counter->mark.count);
        sum.running += growth(counter->last.running, counter->mark.running);
        sum.enabled = enabled > sum.enabled ? enabled : sum.enabled;
    }
    return sum;
}

struct hptop_count hptop_set_count(const struct hptop_set *set, int event)
{
    const struct hptop_event *wanted = &set->plan->events[event];
    double value = 0, enabled = 0, running = 0, unseen = 0;

    if (set->failures[event].number)
        return (struct hptop_count){ NAN, NAN, false, set->failures[event].number };
    for (size_t i = 0; i < set->site_count; i++) {
        struct reading part = site_growth(&set->sites[i], event);

        if (hptop_event_is_software(wanted) || part.running > part.enabled)
            part.running = part.enabled;
        enabled += (double)part.enabled;
        running += (double)part.running;
        if (part.running == part.enabled)
            value += (double)part.count;
        else if (part.running)
            value += (double)part.count * (double)part.enabled / (double)part.running;
        else
            unseen += (double)part.enabled;
    }
    /* Places that never got a counter are taken to be like the others. */
    if (unseen > 0)
        value = running > 0 ? value * enabled / (enabled - unseen) : NAN;
    return (struct hptop_count){ hptop_event_is_clock(wanted) ? value / 1e9 : round(value),
                                 enabled > 0 ? 100 * running / enabled : 100, enabled > 0, 0 };
}

void hptop_set_explain(const struct hptop_set *set, int event, char *text, size_t size)
{
    const struct hptop_event *wanted = &set->plan->events[event];
    const struct failure *failure = &set->failures[event];

    if (wanted->problem)
        snprintf(text, size, "%s", wanted->reason);
    else if (failure->number)
        hptop_explain(&wanted->attr, failure->place, failure->number, text, size);
    else
        snprintf(text, size,
                 "not counted: it never got a hardware counter; count fewer events, or for longer");
}
