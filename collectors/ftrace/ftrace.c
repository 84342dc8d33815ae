/* Wake-up latency, preemption and migrations of threads and cgroups, and the latency of disks. */
#include "collectors/reading.h"
#include "config.h"

enum { WAKEUPS, WAKE_TIME, PREEMPTED, MIGRATIONS, COUNTERS, LONGEST_WAKE = COUNTERS };
enum { DISK_P50, DISK_P99, DISK_MAX, DISK_HISTOGRAM };

#define SCHEDULING(limit) \
    [WAKEUPS] = { .name = "wakeups", \
                  .title = "WAKES/s", \
                  .kind = COUNTER, \
                  .help = "Times that a thread was woken and got to run" }, \
    [WAKE_TIME] = { .name = "wake_time", \
                    .kind = COUNTER, \
                    .unit = SECONDS, \
                    .scale = NANO, \
                    .flags = HIDDEN, \
                    .help = "Time from being woken to running" }, \
    [PREEMPTED] = { .name = "cpu_preempted", \
                    .title = "PREEMPT%", \
                    .kind = COUNTER, \
                    .unit = PERCENT, \
                    .scale = MICRO, \
                    .show = PERCENT_OF_TIME, \
                    .ceiling = (limit), \
                    .flags = REQUESTED, \
                    .help = "Time switched out while runnable" }, \
    [MIGRATIONS] = { .name = "migrations", \
                     .title = "MOVES/s", \
                     .flags = REQUESTED, \
                     .kind = COUNTER, \
                     .help = "Moves of a thread to another CPU" }, \
    [LONGEST_WAKE] = { .name = "wake_latency_max", \
                       .title = "WAKE-MAX", \
                       .unit = SECONDS, \
                       .scale = NANO, \
                       .sum = LARGEST, \
                       .help = "Longest time from being woken to running" }, \
    { \
        .name = "wake_latency", .title = "WAKE", .kind = DERIVED, .unit = SECONDS, \
        .flags = REQUESTED, .formula = "wake_time / wakeups", \
        .help = "Mean time from being woken to running" \
    }
#define LATENCY(column, heading, text) \
    { \
        .name = (column), .title = (heading), .unit = SECONDS, .scale = NANO, .sum = LARGEST, \
        .flags = REQUESTED, .help = (text) \
    }

static const struct metric thread_metrics[] = { SCHEDULING(100) };
static const struct metric cgroup_metrics[] = { SCHEDULING(0) };

static const struct metric disk_metrics[] = {
    [DISK_P50] = LATENCY("latency_p50", "P50", "Median time that the device took over a request"),
    [DISK_P99] = LATENCY("latency_p99", "P99", "Time within which it served 99% of the requests"),
    [DISK_MAX] = LATENCY("latency_max", "MAX", "Longest time that it took over a request"),
    [DISK_HISTOGRAM] = { .name = "latency_histogram",
                         .kind = HISTOGRAM,
                         .help = "Requests by latency, as NANOSECONDS:COUNT for each doubling" },
};

static const struct metric host_metrics[] = {
    { .name = "trace_lost",
      .title = "LOST",
      .kind = COUNTER,
      .show = GROWTH,
      .help = "Trace events lost in the interval" },
};

static const struct metric_set sets[] = {
    METRIC_SET(ENTITY_THREAD, thread_metrics),
    METRIC_SET(ENTITY_CGROUP, cgroup_metrics),
    METRIC_SET(ENTITY_DISK, disk_metrics),
    METRIC_SET(ENTITY_HOST, host_metrics),
    { 0 },
};

#ifdef HAVE_TRACEFS

#include <string.h>
#include <sys/sysmacros.h>

#include "analysis/sched_disks.h"
#include "analysis/sched_tracker.h"
#include "collectors/ftrace/tracer.h"

/* What a thread or cgroup did in this interval. */
struct tally {
    pid_t elder; /* the thread itself or, if it is new, its nearest ancestor that is not */
    int64_t counts[COUNTERS], longest_wake;
};

struct ftrace {
    struct block threads, cgroups, disks, host;
    struct tracer *tracer;
    struct sched_tracker tracker;
    struct sched_disks requests;
    struct map tallies; /* by KEY(tid, 0) */
    bool failed;
    struct error failure;
    int64_t horizon, span;
    uint64_t lost; /* before this interval */
};

/* NULL if there are too many. */
static struct tally *tally_of(struct ftrace *ftrace, pid_t tid)
{
    struct tally *tally = map_get(&ftrace->tallies, KEY(tid, 0));

    if (tally || ftrace->tallies.count >= MOST_TASKS)
        return tally;
    tally = NEW(struct tally);
    tally->elder = tid;
    map_put(&ftrace->tallies, KEY(tid, 0))->pointer = tally;
    return tally;
}

static void add_to(struct tally *tally, int counter, int64_t amount)
{
    if (tally)
        tally->counts[counter] += amount;
}

static void on_spent(void *context, struct sched_task *task, int64_t time)
{
    if (task->phase == PHASE_PREEMPTED)
        add_to(tally_of(context, task->tid), PREEMPTED, time);
}

static void on_dispatched(void *context, struct sched_task *task, int64_t latency)
{
    struct tally *tally = tally_of(context, task->tid);

    add_to(tally, WAKEUPS, 1);
    add_to(tally, WAKE_TIME, latency);
    if (tally)
        tally->longest_wake = MAX(tally->longest_wake, latency);
}

static void take(void *context, const struct event *event)
{
    struct ftrace *ftrace = context;

    tracker_feed(&ftrace->tracker, event);
    disks_feed(&ftrace->requests, event);
    if (event->type == EVENT_MIGRATE)
        add_to(tally_of(ftrace, event->other), MIGRATIONS, 1);
    if (event->type == EVENT_FORK) {
        const struct tally *parent = tally_of(ftrace, event->tid);
        struct tally *child = tally_of(ftrace, event->other);

        if (parent && child)
            child->elder = parent->elder;
    }
}

static void ftrace_close(void *state)
{
    struct ftrace *ftrace = state;

    tracer_close(ftrace->tracer);
    tracker_free(&ftrace->tracker);
    disks_free(&ftrace->requests);
    map_free_pointers(&ftrace->tallies);
    free(ftrace);
}

static void *ftrace_open(const struct setup *setup, struct error *error)
{
    struct ftrace *ftrace = NEW(struct ftrace);

    ftrace->threads = block_of(setup->frame, &sets[0]);
    ftrace->cgroups = block_of(setup->frame, &sets[1]);
    ftrace->disks = block_of(setup->frame, &sets[2]);
    ftrace->host = block_of(setup->frame, &sets[3]);
    ftrace->tracker.observer =
        (struct sched_observer){ ftrace, .spent = on_spent, .dispatched = on_dispatched };
    ftrace->tracer =
        tracer_open(&(struct tracer_setup){ .host = setup->host,
                                            .features = FEATURES_STATES | FEATURE_DISKS,
                                            .sink = { take, ftrace } },
                    error);
    if (ftrace->tracer && tracer_start(ftrace->tracer, error))
        return ftrace;
    ftrace_close(ftrace);
    return NULL;
}

static int ftrace_descriptor(void *state)
{
    return tracer_descriptor(((struct ftrace *)state)->tracer);
}

static void ftrace_drain(void *state)
{
    struct ftrace *ftrace = state;
    struct error error;

    if (!tracer_drain(ftrace->tracer, &error)) {
        ftrace->failed = true;
        ftrace->failure = error;
    }
}

static enum state state_of(const struct ftrace *ftrace, enum feature feature)
{
    if (!(tracer_features(ftrace->tracer) & feature))
        return UNSUPPORTED;
    return ftrace->tracker.lost > ftrace->lost ? EVENTS_LOST : KNOWN;
}

static void set_time(const struct block *block, uint32_t row, int metric, enum state state,
                     bool applies, double time)
{
    if (state == KNOWN && applies)
        cell_set(block->table, row, block->first + metric, (int64_t)time);
    else
        cell_set_unknown(block->table, row, block->first + metric,
                         state == KNOWN ? NOT_APPLICABLE : state);
}

static void store(const struct ftrace *ftrace, const struct block *block, uint32_t row,
                  const struct tally *tally)
{
    static const enum feature needs[COUNTERS] = { FEATURE_WAKES, FEATURE_WAKES, FEATURE_SWITCHES,
                                                  FEATURE_MIGRATIONS };

    for (int counter = 0; counter < COUNTERS; counter++) {
        int column = block->first + counter;
        int64_t growth = tally->counts[counter] / (counter == PREEMPTED ? MICROSECOND : 1);
        enum state state = state_of(ftrace, needs[counter]);

        if (state == KNOWN)
            cell_store(block->table, row, column,
                       cell_number(block->table, row, column, 0) + growth, ftrace->span);
        else
            cell_set_unknown(block->table, row, column, state);
    }
    set_time(block, row, LONGEST_WAKE, state_of(ftrace, FEATURE_WAKES), tally->counts[WAKEUPS],
             (double)tally->longest_wake);
}

/* `homes` gets the cgroup paths of each thread that has a tally. */
static void store_threads(struct ftrace *ftrace, struct map *homes)
{
    const struct table *threads = ftrace->threads.table;
    const struct table *processes = &threads->frame->tables[ENTITY_PROCESS];
    int own = table_column(threads, "cgroup_paths");
    int shared = table_column(processes, "cgroup_paths");

    TABLE_EACH(row, threads) {
        struct key key = KEY(threads->keys[row].id, 0);
        const struct tally *tally = map_get(&ftrace->tallies, key);

        store(ftrace, &ftrace->threads, row, tally ? tally : &(struct tally){ 0 });
        if (!tally)
            continue;

        const char *path = cell_text(threads, row, own);
        if (path || (path = cell_text(processes, table_owner(threads, row), shared)))
            map_put(homes, key)->pointer = (char *)path;
    }
}

struct cgroup_sum {
    struct tally tally;
    const struct tally *last; /* a thread's paths in several hierarchies share ancestors */
};

/* `paths` has a line for each hierarchy. */
static void add_upwards(const struct table *cgroups, const struct map *rows, const char *paths,
                        const struct tally *tally, struct cgroup_sum *sums)
{
    for (size_t length; *paths; paths += length + (paths[length] != '\0')) {
        const struct map_entry *home =
            map_find(rows, key_of_bytes(paths, length = strcspn(paths, "\n")));

        for (uint32_t row = home ? (uint32_t)home->number : NO_ROW;
             table_has(cgroups, row) && sums[row].last != tally; row = table_owner(cgroups, row)) {
            struct tally *sum = &sums[row].tally;

            for (int counter = 0; counter < COUNTERS; counter++)
                sum->counts[counter] += tally->counts[counter];
            sum->longest_wake = MAX(sum->longest_wake, tally->longest_wake);
            sums[row].last = tally;
        }
    }
}

/* A thread that came and went between two samples counts where its ancestor is. */
static void store_cgroups(struct ftrace *ftrace, const struct map *homes)
{
    const struct table *cgroups = ftrace->cgroups.table;
    int column = table_column(cgroups, "cgroup");
    struct cgroup_sum *sums = allocate(cgroups->end + 1, sizeof *sums);
    struct map rows = { 0 };

    TABLE_EACH(row, cgroups)
        if (cell_text(cgroups, row, column))
            map_put(&rows, key_of_text(cell_text(cgroups, row, column)))->number = row;
    MAP_EACH(entry, &ftrace->tallies) {
        const struct tally *tally = entry->pointer;
        const char *path = map_get(homes, entry->key);

        if (!path)
            path = map_get(homes, KEY(tally->elder, 0));
        add_upwards(cgroups, &rows, path ? path : "/", tally, sums);
    }
    TABLE_EACH(row, cgroups)
        store(ftrace, &ftrace->cgroups, row, &sums[row].tally);
    map_free(&rows);
    free(sums);
}

static void store_disks(struct ftrace *ftrace)
{
    static const double percents[] = { [DISK_P50] = 50, [DISK_P99] = 99, [DISK_MAX] = 100 };
    const struct block *block = &ftrace->disks;
    enum state state = state_of(ftrace, FEATURE_DISKS);
    struct buffer text = { 0 };

    TABLE_EACH(row, block->table) {
        dev_t device = block->table->keys[row].id;
        const struct sched_disk *disk = map_get(
            &ftrace->requests.disks, KEY(major(device) << DEVICE_MINOR_BITS | minor(device), 0));
        const struct histogram *latency = disk ? &disk->latency : &(struct histogram){ 0 };

        for (int metric = 0; metric < DISK_HISTOGRAM; metric++)
            set_time(block, row, metric, state, latency->count,
                     histogram_percentile(latency, percents[metric]));
        buffer_clear(&text);
        histogram_format(&text, latency);
        if (state == KNOWN)
            cell_set_text(block->table, row, block->first + DISK_HISTOGRAM,
                          text.length ? text.data : NULL);
        else
            cell_set_unknown(block->table, row, block->first + DISK_HISTOGRAM, state);
    }
    MAP_EACH(entry, &ftrace->requests.disks)
        histogram_clear(&((struct sched_disk *)entry->pointer)->latency);
    buffer_free(&text);
}

static bool ftrace_sample(void *state, struct sampling *sampling, struct error *error)
{
    struct ftrace *ftrace = state;
    struct map homes = { 0 };

    ftrace_drain(ftrace);
    ftrace->span =
        sampling->previous ? tracer_horizon(ftrace->tracer) - ftrace->horizon : NEW_BASELINE;
    ftrace->horizon = tracer_horizon(ftrace->tracer);
    tracker_settle_waiting(&ftrace->tracker, ftrace->horizon);
    store_threads(ftrace, &homes);
    store_cgroups(ftrace, &homes);
    store_disks(ftrace);
    cell_store(ftrace->host.table, HOST_ROW, ftrace->host.first, (int64_t)ftrace->tracker.lost,
               ftrace->span);
    map_free(&homes);
    map_free_pointers(&ftrace->tallies);

    uint64_t lost = ftrace->tracker.lost - ftrace->lost;
    ftrace->lost = ftrace->tracker.lost;
    if (ftrace->failed)
        *error = ftrace->failure;
    return !ftrace->failed &&
           (!lost || fail(error,
                          "%llu events were lost, as hptop got too little CPU time to read "
                          "them",
                          (unsigned long long)lost));
}

#else

static void *ftrace_open(const struct setup *setup UNUSED, struct error *error)
{
    fail(error, "this hptop was built without libtracefs");
    return NULL;
}

#endif

const struct collector ftrace_collector = {
    .name = "ftrace",
    .summary = "Wake-up latency, preemption and disk latency, from tracepoints",
    .on_request = true,
    .sets = sets,
    .open = ftrace_open,
#ifdef HAVE_TRACEFS
    .sample = ftrace_sample,
    .close = ftrace_close,
    .descriptor = ftrace_descriptor,
    .drain = ftrace_drain,
#endif
};
