/* The machine as a whole. Memory comes from libproc2, so that it agrees with free(1) and top(1). */
#include <errno.h>
#include <libproc2/meminfo.h>
#include <string.h>
#include <sys/utsname.h>

#include "base/clock.h"
#include "base/scan.h"
#include "collectors/pressure.h"

enum { MEMINFO = 1, LOAD, VMSTAT, CPU_PRESSURE, MEMORY_PRESSURE, IO_PRESSURE };
enum {
    HOSTNAME,
    KERNEL,
    ARCHITECTURE,
    BOOT_ID,
    TICK_RATE,
    PAGE_SIZE,
    UPTIME,
    TASKS,
    SELF_CPU,
    SELF_RSS,
};

#define LOAD_AVERAGE(minutes, position) \
    { \
        .name = "load" minutes, .file = LOAD, .field = (position), .unit = RATIO, .scale = 0.01, \
        .help = "Load average over " minutes " min" \
    }
#define MEMORY(column, heading, item, text) \
    { \
        .name = (column), .title = (heading), .file = MEMINFO, .field = (item), .unit = BYTES, \
        .scale = KIBI, .help = (text) \
    }
#define PAGING(column, heading, name_in_file, text) \
    { \
        .name = (column), .title = (heading), .file = VMSTAT, .key = (name_in_file), \
        .kind = COUNTER, .unit = BYTES, .scale = PAGES, .help = (text) \
    }

static const struct metric metrics[] = {
    [HOSTNAME] = { .name = "hostname", .kind = TEXT, .help = "The machine's name" },
    [KERNEL] = { .name = "kernel", .kind = TEXT, .flags = HIDDEN, .help = "Kernel release" },
    [ARCHITECTURE] = { .name = "architecture",
                       .kind = TEXT,
                       .flags = HIDDEN,
                       .help = "As uname -m" },
    [BOOT_ID] = { .name = "boot_id",
                  .kind = TEXT,
                  .flags = HIDDEN,
                  .help = "Differs after a reboot" },
    [TICK_RATE] = { .name = "tick_rate",
                    .unit = HERTZ,
                    .flags = HIDDEN,
                    .help = "Clock ticks a second in /proc" },
    [PAGE_SIZE] = { .name = "page_size", .unit = BYTES, .flags = HIDDEN, .help = "Size of a page" },
    [UPTIME] = { .name = "uptime", .unit = SECONDS, .show = AGE, .help = "Time since boot" },
    [TASKS] = { .name = "tasks", .help = "Threads that exist" },
    [SELF_CPU] = { .name = "self_cpu",
                   .kind = COUNTER,
                   .unit = PERCENT,
                   .scale = MICRO,
                   .show = PERCENT_OF_TIME,
                   .title = "SELF%",
                   .help = "hptop's own CPU time, of one core" },
    [SELF_RSS] = { .name = "self_rss",
                   .unit = BYTES,
                   .scale = PAGES,
                   .help = "hptop's own memory" },
    LOAD_AVERAGE("1", 1),
    LOAD_AVERAGE("5", 2),
    LOAD_AVERAGE("15", 3),
    MEMORY("mem_total", "TOTAL", MEMINFO_MEM_TOTAL, "Usable memory"),
    MEMORY("mem_used", "USED", MEMINFO_MEM_USED, "Memory in use, as free(1) counts it"),
    MEMORY("mem_available", "AVAIL", MEMINFO_MEM_AVAILABLE, "Memory to be had without swapping"),
    MEMORY("mem_anon", "ANON", MEMINFO_MEM_ANON, "Anonymous memory"),
    MEMORY("mem_file", "FILE", MEMINFO_MEM_CACHED, "Page cache, with shared memory"),
    MEMORY("mem_shmem", "SHMEM", MEMINFO_MEM_SHARED, "Shared memory and tmpfs"),
    MEMORY("mem_slab", "SLAB", MEMINFO_MEM_SLAB, "Kernel slab caches"),
    MEMORY("mem_dirty", "DIRTY", MEMINFO_MEM_DIRTY, "Page cache waiting to be written"),
    MEMORY("mem_locked", "LOCKED", MEMINFO_MEM_LOCKED, "Memory held by mlock(2)"),
    MEMORY("swap_total", "SWAP-TOTAL", MEMINFO_SWAP_TOTAL, "Swap space"),
    MEMORY("swap_used", "SWAP", MEMINFO_SWAP_USED, "Swap space in use"),
    { .name = "mem",
      .kind = DERIVED,
      .unit = BYTES,
      .formula = "mem_used",
      .flags = HIDDEN,
      .help = "Another name for mem_used" },
    PAGING("swap_in", "SWAP-IN/s", "pswpin", "Memory read from swap"),
    PAGING("swap_out", "SWAP-OUT/s", "pswpout", "Memory written to swap"),
    PAGING("reclaim_background", "KSWAPD/s", "pgsteal_kswapd", "Memory reclaimed by kswapd"),
    PAGING("reclaim_direct", "DIRECT/s", "pgsteal_direct",
           "Memory that tasks had to reclaim themselves"),
    { .name = "faults_major",
      .file = VMSTAT,
      .key = "pgmajfault",
      .kind = COUNTER,
      .title = "MAJFLT/s",
      .help = "Page faults that needed I/O" },
    { .name = "oom_kills",
      .file = VMSTAT,
      .key = "oom_kill",
      .kind = COUNTER,
      .show = TOTAL,
      .title = "OOM",
      .help = "Processes killed for lack of memory since boot" },
    PRESSURE_METRICS("cpu", "CPU", CPU_PRESSURE, "a CPU"),
    PRESSURE_METRICS("mem", "MEM", MEMORY_PRESSURE, "memory"),
    PRESSURE_METRICS("io", "IO", IO_PRESSURE, "block I/O"),
};

static const struct metric_set sets[] = { METRIC_SET(ENTITY_HOST, metrics), { 0 } };

struct machine {
    struct host *host;
    struct block block;
    struct meminfo_info *meminfo;
    struct kept_file files[IO_PRESSURE + 1], statm;
    int64_t confirmed;
};

static void *machine_open(const struct setup *setup, struct error *error UNUSED)
{
    struct machine *machine = NEW(struct machine);

    machine->host = setup->host;
    machine->block = block_of(setup->frame, &sets[0]);
    /* libproc2 reads only the real /proc, whose memory is not a snapshot's. */
    if (!machine->host->snapshots && procps_meminfo_new(&machine->meminfo) < 0)
        machine->meminfo = NULL;
    return machine;
}

static void read_line(struct machine *machine, int metric, const char *path)
{
    char *text = host_read(machine->host, "%s", path);

    if (text)
        cell_set_text(machine->block.table, HOST_ROW, machine->block.first + metric,
                      scan_line(&text));
}

static void read_identity(struct machine *machine)
{
    struct table *table = machine->block.table;
    int first = machine->block.first;
    struct utsname names;

    read_line(machine, HOSTNAME, "/proc/sys/kernel/hostname");
    read_line(machine, KERNEL, "/proc/sys/kernel/osrelease");
    read_line(machine, BOOT_ID, "/proc/sys/kernel/random/boot_id");
    if (uname(&names) == 0)
        cell_set_text(table, HOST_ROW, first + ARCHITECTURE, names.machine);
    cell_set(table, HOST_ROW, first + TICK_RATE, machine->host->ticks_per_second);
    cell_set(table, HOST_ROW, first + PAGE_SIZE, machine->host->page_size);
    cell_set(table, HOST_ROW, first + UPTIME, 0);
}

static bool read_memory(struct machine *machine)
{
    enum meminfo_item items[COUNT_OF(metrics)];
    int columns[COUNT_OF(metrics)], count = 0;

    for (int i = 0; i < (int)COUNT_OF(metrics); i++) {
        if (metrics[i].file == MEMINFO) {
            items[count] = (enum meminfo_item)metrics[i].field;
            columns[count++] = machine->block.first + i;
        }
    }

    const struct meminfo_stack *results =
        machine->meminfo ? procps_meminfo_select(machine->meminfo, items, count) : NULL;
    if (!results) {
        block_set_unknown(&machine->block, HOST_ROW, MEMINFO, UNREAD);
        return false;
    }
    for (int i = 0; i < count; i++)
        cell_set(machine->block.table, HOST_ROW, columns[i],
                 (int64_t)results->head[i].result.ul_int);
    return true;
}

/* "0.52 0.40 0.31 2/3871 90210". libproc2 has no call for the count of threads. */
static void read_load(struct machine *machine)
{
    const char *text = host_reread(machine->host, &machine->files[LOAD], "/proc/loadavg");
    int64_t loads[3], whole, hundredths, tasks;
    size_t count = 0;

    while (text && count < COUNT_OF(loads) && scan_number(&text, &whole) && *text++ == '.' &&
           scan_number(&text, &hundredths))
        loads[count++] = (int64_t)((uint64_t)whole * 100 + hundredths);
    block_read_fields(&machine->block, HOST_ROW, LOAD, loads, count, NEW_BASELINE);
    text = text && count == COUNT_OF(loads) ? strchr(text, '/') : NULL;
    if (text && scan_numbers(text + 1, &tasks, 1))
        cell_set(machine->block.table, HOST_ROW, machine->block.first + TASKS, tasks);
    else
        cell_set_unknown(machine->block.table, HOST_ROW, machine->block.first + TASKS, UNREAD);
}

static void read_own_cost(struct machine *machine, int64_t span)
{
    const char *statm = host_reread(machine->host, &machine->statm, "/proc/self/statm");
    int64_t pages[2];

    if (!statm || scan_numbers(statm, pages, COUNT_OF(pages)) != COUNT_OF(pages))
        return;
    cell_set(machine->block.table, HOST_ROW, machine->block.first + SELF_RSS, pages[1]);
    cell_store(machine->block.table, HOST_ROW, machine->block.first + SELF_CPU,
               clock_read(CLOCK_PROCESS_CPUTIME_ID) / MICROSECOND, span);
}

static bool machine_sample(void *state, struct sampling *sampling, struct error *error)
{
    static const char *const resources[] = {
        [CPU_PRESSURE] = "cpu", [MEMORY_PRESSURE] = "memory", [IO_PRESSURE] = "io"
    };
    struct machine *machine = state;
    struct host *host = machine->host;
    int64_t span = sampling_span(sampling, &machine->confirmed);

    if (span == NEW_BASELINE)
        read_identity(machine);
    for (int file = CPU_PRESSURE; file <= IO_PRESSURE; file++)
        pressure_read(
            &machine->block, HOST_ROW, file,
            host_reread(host, &machine->files[file], "/proc/pressure/%s", resources[file]), span);
    block_read_keys(&machine->block, HOST_ROW, VMSTAT,
                    host_reread_list(host, &machine->files[VMSTAT], "/proc/vmstat"), span);
    read_load(machine);
    read_own_cost(machine, span);
    return read_memory(machine) || host->snapshots || fail(error, "cannot read /proc/meminfo");
}

static void machine_close(void *state)
{
    struct machine *machine = state;

    for (size_t i = 0; i < COUNT_OF(machine->files); i++)
        host_forget(machine->host, &machine->files[i]);
    host_forget(machine->host, &machine->statm);
    if (machine->meminfo)
        procps_meminfo_unref(&machine->meminfo);
    free(machine);
}

const struct collector host_collector = {
    .name = "host",
    .summary = "Memory, load, paging and pressure of the whole machine",
    .sets = sets,
    .open = machine_open,
    .sample = machine_sample,
    .close = machine_close,
};
