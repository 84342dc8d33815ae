/*
 * Each CPU's time, from /proc/stat. libproc2 numbers CPUs by position and reads no other root, so
 * the file is parsed here.
 */
#include <errno.h>
#include <string.h>

#include "base/scan.h"
#include "base/text.h"
#include "collectors/reading.h"

enum { STAT = 1 };
enum { PROCESSOR, ONLINE, FREQUENCY };
enum { MOST_FIELDS = 16, MOST_CPUS = 16384 };

static const struct metric identity[] = {
    [PROCESSOR] = { .name = "processor",
                    .unit = IDENTIFIER,
                    .title = "CPU",
                    .help = "The CPU's number" },
    [ONLINE] = { .name = "online", .unit = BOOLEAN, .help = "Whether the CPU is online" },
    [FREQUENCY] = { .name = "frequency",
                    .unit = HERTZ,
                    .scale = 1e3,
                    .title = "FREQ",
                    .help = "Clock frequency, where cpufreq reports it" },
};

#define TIME(what, position) \
    { \
        .name = "time_" what, .file = STAT, .field = (position), .kind = COUNTER, .unit = SECONDS, \
        .scale = TICKS, .flags = HIDDEN | JITTERS, .help = "The kernel's count of " what " time" \
    }
#define SHARE(column, heading, time, text) \
    { \
        .name = (column), .kind = DERIVED, .unit = PERCENT, .title = (heading), .help = (text), \
        .formula = "min(100 * (" time ") / time_all, 100)" \
    }

/* The host has these too, summed over its CPUs. The kernel counts guest time as user time also. */
static const struct metric times[] = {
    TIME("user", 1),
    TIME("nice", 2),
    TIME("system", 3),
    TIME("idle", 4),
    TIME("iowait", 5),
    TIME("irq", 6),
    TIME("softirq", 7),
    TIME("steal", 8),
    TIME("guest", 9),
    TIME("guest_nice", 10),
    { .name = "time_busy",
      .kind = DERIVED,
      .unit = SECONDS,
      .show = PER_SECOND,
      .flags = HIDDEN,
      .formula = "time_user + time_nice + time_system + time_irq + time_softirq",
      .help = "Time spent running anything" },
    { .name = "time_all",
      .kind = DERIVED,
      .unit = SECONDS,
      .show = PER_SECOND,
      .flags = HIDDEN,
      .formula = "time_busy + time_idle + time_iowait + time_steal",
      .help = "All time accounted" },
    SHARE("cpu", "CPU%", "time_busy",
          "Time spent running anything: user, system, interrupts and guests"),
    SHARE("cpu_user", "USER%", "max(time_user + time_nice - time_guest - time_guest_nice, 0)",
          "Time in user mode, niced or not, without guests"),
    SHARE("cpu_system", "SYS%", "time_system", "Time in the kernel, without interrupts"),
    SHARE("cpu_irq", "IRQ%", "time_irq + time_softirq", "Time in hard and soft interrupts"),
    SHARE("cpu_iowait", "IOWAIT%", "time_iowait", "Time idle while a task waited for block I/O"),
    SHARE("cpu_steal", "STEAL%", "time_steal", "Time that the hypervisor gave to others"),
    SHARE("cpu_guest", "GUEST%", "time_guest + time_guest_nice", "Time running virtual machines"),
};

enum { CPUS };

static const struct metric activity[] = {
    [CPUS] = { .name = "cpus", .help = "CPUs online" },
    { .name = "switches",
      .file = STAT,
      .key = "ctxt",
      .kind = COUNTER,
      .title = "SWITCH/s",
      .help = "Context switches" },
    { .name = "interrupts",
      .file = STAT,
      .key = "intr",
      .kind = COUNTER,
      .title = "INTR/s",
      .help = "Hardware interrupts" },
    { .name = "forks",
      .file = STAT,
      .key = "processes",
      .kind = COUNTER,
      .title = "FORK/s",
      .help = "Processes and threads created" },
    { .name = "tasks_running",
      .file = STAT,
      .key = "procs_running",
      .title = "RUNNING",
      .help = "Threads running or waiting for a CPU" },
    { .name = "tasks_blocked",
      .file = STAT,
      .key = "procs_blocked",
      .title = "BLOCKED",
      .help = "Threads waiting for block I/O" },
};

static const struct metric_set sets[] = {
    METRIC_SET(ENTITY_CPU, identity),
    METRIC_SET(ENTITY_CPU, times),
    METRIC_SET(ENTITY_HOST, times),
    METRIC_SET(ENTITY_HOST, activity),
    { 0 },
};

struct cpus {
    struct host *host;
    struct block identity, times, totals, activity;
    struct kept_file stat;
    struct map online; /* rows, in this sample */
    int64_t confirmed;
    bool has_cpufreq;
};

static void *cpus_open(const struct setup *setup, struct error *error UNUSED)
{
    struct cpus *cpus = NEW(struct cpus);

    cpus->host = setup->host;
    cpus->identity = block_of(setup->frame, &sets[0]);
    cpus->times = block_of(setup->frame, &sets[1]);
    cpus->totals = block_of(setup->frame, &sets[2]);
    cpus->activity = block_of(setup->frame, &sets[3]);
    cpus->has_cpufreq = host_has(cpus->host, "/sys/devices/system/cpu/cpu0/cpufreq");
    return cpus;
}

static uint32_t row_of(struct cpus *cpus, int64_t number)
{
    uint32_t row = table_add(cpus->identity.table, KEY(number, 0), NO_ROW, ROW_ADDED);

    cell_set(cpus->identity.table, row, cpus->identity.first + PROCESSOR, number);
    return row;
}

/* Returns the highest number listed. */
static int64_t read_times(struct cpus *cpus, char *text, int64_t span)
{
    int64_t highest = -1, fields[1 + MOST_FIELDS];

    block_start_totals(&cpus->totals, span);
    for (const char *line; (line = scan_line(&text)) && text_starts_with(line, "cpu");) {
        size_t count = line[3] == ' ' ? 0 : scan_numbers(line + 3, fields, COUNT_OF(fields));

        if (!count || fields[0] < 0 || fields[0] >= MOST_CPUS)
            continue;

        uint32_t row = row_of(cpus, fields[0]);
        block_read_fields(&cpus->times, row, STAT, fields + 1, count - 1, span);
        block_add_growth(&cpus->totals, &cpus->times, row, span);
        map_put(&cpus->online, KEY(row, 0));
        highest = MAX(highest, fields[0]);
    }
    return highest;
}

static void add_absent_rows(struct cpus *cpus, int64_t highest)
{
    const char *present = host_read(cpus->host, "/sys/devices/system/cpu/present");

    for (int64_t first, last; present && scan_range(&present, &first, &last);)
        highest = MAX(highest, MIN(last, MOST_CPUS - 1));
    for (int64_t number = 0; number <= highest; number++)
        row_of(cpus, number);
}

static void read_status(struct cpus *cpus, uint32_t row)
{
    struct table *table = cpus->identity.table;
    bool online = map_find(&cpus->online, KEY(row, 0));
    int64_t kilohertz;

    cell_set(table, row, cpus->identity.first + ONLINE, online);
    if (!online)
        block_set_unknown(&cpus->times, row, STAT, NOT_APPLICABLE);
    if (online && cpus->has_cpufreq &&
        host_read_number(cpus->host, &kilohertz,
                         "/sys/devices/system/cpu/cpu%d/cpufreq/scaling_cur_freq",
                         (int)table->keys[row].id))
        cell_set(table, row, cpus->identity.first + FREQUENCY, kilohertz);
    else
        cell_set_unknown(table, row, cpus->identity.first + FREQUENCY,
                         online ? UNSUPPORTED : NOT_APPLICABLE);
}

static bool cpus_sample(void *state, struct sampling *sampling, struct error *error)
{
    struct cpus *cpus = state;
    struct table *table = cpus->identity.table;
    char *text = host_reread(cpus->host, &cpus->stat, "/proc/stat");
    int cause = errno;
    int64_t span = sampling_span(sampling, &cpus->confirmed);
    size_t were_online = cpus->online.count;

    block_read_keys(&cpus->activity, HOST_ROW, STAT, text, span);
    map_clear(&cpus->online);
    if (!text) {
        table_keep_only(table, &cpus->online);
        block_set_unknown(&cpus->totals, HOST_ROW, STAT, state_of_errno(cause));
        return fail_system(error, cause, "cannot read /proc/stat");
    }

    int64_t highest = read_times(cpus, text, span);
    if (cpus->online.count != were_online)
        add_absent_rows(cpus, highest);
    cell_set(cpus->activity.table, HOST_ROW, cpus->activity.first + CPUS,
             (int64_t)cpus->online.count);
    TABLE_EACH(row, table)
        read_status(cpus, row);
    return true;
}

static void cpus_close(void *state)
{
    struct cpus *cpus = state;

    host_forget(cpus->host, &cpus->stat);
    map_free(&cpus->online);
    free(cpus);
}

const struct collector cpu_collector = {
    .name = "cpu",
    .summary = "CPU time and scheduler activity, from /proc/stat",
    .sets = sets,
    .open = cpus_open,
    .sample = cpus_sample,
    .close = cpus_close,
};
