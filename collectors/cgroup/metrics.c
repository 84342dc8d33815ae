#include "collectors/cgroup/metrics.h"

#include "collectors/block_io.h"
#include "collectors/pressure.h"

const struct control_file control_files[] = {
    [FILE_CPU_USAGE] = { CONTROLLER_CPUACCT, "cpuacct.usage", "cpu.stat" },
    [FILE_CPU_SPLIT] = { CONTROLLER_CPUACCT, "cpuacct.stat", NULL },
    [FILE_CPU_THROTTLING] = { CONTROLLER_CPU, "cpu.stat", "cpu.stat" },
    [FILE_CPU_QUOTA] = { CONTROLLER_CPU, "cpu.cfs_quota_us", "cpu.max" },
    [FILE_CPU_PERIOD] = { CONTROLLER_CPU, "cpu.cfs_period_us", NULL },
    [FILE_CPUSET] = { CONTROLLER_CPUSET, "cpuset.effective_cpus", "cpuset.cpus.effective" },
    [FILE_IO_BYTES] = { CONTROLLER_IO, "blkio.throttle.io_service_bytes_recursive", "io.stat" },
    [FILE_IO_OPERATIONS] = { CONTROLLER_IO, "blkio.throttle.io_serviced_recursive", NULL },
    [FILE_MEMORY_CHARGED] = { CONTROLLER_MEMORY, "memory.usage_in_bytes", "memory.current" },
    [FILE_MEMORY_STAT] = { CONTROLLER_MEMORY, "memory.stat", "memory.stat" },
    [FILE_MEMORY_SWAP] = { CONTROLLER_MEMORY, NULL, "memory.swap.current" },
    [FILE_MEMORY_MAX] = { CONTROLLER_MEMORY, "memory.limit_in_bytes", "memory.max" },
    [FILE_MEMORY_EVENTS] = { CONTROLLER_MEMORY, "memory.oom_control", "memory.events" },
    [FILE_PIDS] = { CONTROLLER_PIDS, "pids.current", "pids.current" },
    [FILE_PIDS_MAX] = { CONTROLLER_PIDS, "pids.max", "pids.max" },
    [FILE_THREADS] = { CONTROLLER_CPUACCT, "tasks", "cgroup.threads" },
    [FILE_PRESSURE_CPU] = { CONTROLLER_CPU, NULL, "cpu.pressure" },
    [FILE_PRESSURE_MEMORY] = { CONTROLLER_MEMORY, NULL, "memory.pressure" },
    [FILE_PRESSURE_IO] = { CONTROLLER_IO, NULL, "io.pressure" },
};

/* A key here is the line's name in v2, a space, and its name in v1. */
#define CPU_TIME(column, heading, keys, text) \
    { \
        .name = (column), .title = (heading), .file = FILE_CPU_USAGE, .key = (keys), \
        .kind = COUNTER, .unit = PERCENT, .scale = MICRO, .show = PERCENT_OF_TIME, .help = (text) \
    }
#define MEMORY(column, heading, keys, text) \
    .name = (column), .title = (heading), .file = FILE_MEMORY_STAT, .key = (keys), .unit = BYTES, \
    .help = (text)
#define FORMULA(column, heading, what, expression, text) \
    .name = (column), .title = (heading), .kind = DERIVED, .unit = (what), \
    .formula = (expression), .help = (text)
#define IO_METRICS \
    { IO_READ("Bytes read from storage"), .file = FILE_IO_BYTES }, \
        { IO_WRITE("Bytes written to storage"), .file = FILE_IO_BYTES }, \
        { .name = "read_ops", \
          .title = "R-OPS/s", \
          .file = FILE_IO_BYTES, \
          .kind = COUNTER, \
          .help = "Reads issued" }, \
        { .name = "write_ops", \
          .title = "W-OPS/s", \
          .file = FILE_IO_BYTES, \
          .kind = COUNTER, \
          .help = "Writes issued" }, \
        BLOCK_METRIC

static const struct metric cgroup_metrics[] = {
    [CGROUP_PATH] = { .name = "cgroup", .kind = TEXT, .help = "Its path from the top" },
    [CGROUP_TASKS] = { .name = "tasks", .help = "Threads in it and its descendants" },
    [CGROUP_TASKS_MAX] = { .name = "tasks_max",
                           .flags = HIDDEN,
                           .help = "Its own limit on threads" },
    [CGROUP_CPU] = CPU_TIME("cpu", "CPU%", "usage_usec", "CPU time, in percent of one core"),
    [CGROUP_CPU_USER] = CPU_TIME("cpu_user", "USER%", "user_usec", "CPU time in user mode"),
    [CGROUP_CPU_SYSTEM] = CPU_TIME("cpu_system", "SYS%", "system_usec", "CPU time in the kernel"),
    [CGROUP_CPU_QUOTA] = { .name = "cpu_quota",
                           .unit = PERCENT,
                           .scale = MILLI,
                           .flags = HIDDEN,
                           .help = "Its own CPU quota, in percent of one core" },
    [CGROUP_CPU_PERIOD] = { .name = "cpu_period",
                            .unit = SECONDS,
                            .scale = MICRO,
                            .sum = SAME,
                            .flags = HIDDEN,
                            .help = "The period of its own CPU quota" },
    [CGROUP_CPUSET] = { .name = "cpuset",
                        .kind = TEXT,
                        .flags = HIDDEN,
                        .help = "The CPUs that it may run on" },
    [CGROUP_MEM_CHARGED] = { .name = "mem_charged",
                             .title = "CHARGED",
                             .unit = BYTES,
                             .help = "All memory charged to it, page cache included" },
    [CGROUP_MEM_ANON] = { MEMORY("mem_anon", "ANON", "anon total_rss", "Anonymous memory") },
    [CGROUP_MEM_FILE] = { MEMORY("mem_file", "FILE", "file total_cache",
                                 "Page cache, with tmpfs and shared memory") },
    [CGROUP_MEM_SWAP] = { .name = "mem_swap",
                          .title = "SWAP",
                          .unit = BYTES,
                          .help = "Its memory in swap" },
    [CGROUP_MEM_MAX] = { .name = "mem_max",
                         .unit = BYTES,
                         .flags = HIDDEN,
                         .help = "Its own memory limit" },
    [CGROUP_OOM_KILLS] = { .name = "oom_kills",
                           .title = "OOM",
                           .kind = COUNTER,
                           .show = TOTAL,
                           .help = "Processes killed for lack of memory since it was made" },
    [CGROUP_IO] = IO_METRICS,
    { MEMORY("mem_shmem", "SHMEM", "shmem total_shmem", "Shared memory and tmpfs") },
    { MEMORY("mem_dirty", "DIRTY", "file_dirty total_dirty", "Page cache not yet written") },
    { MEMORY("mem_inactive_file", NULL, "inactive_file total_inactive_file",
             "Page cache that is first to be reclaimed"),
      .flags = HIDDEN },
    { FORMULA("mem_working_set", "MEM", BYTES, "max(mem_charged - mem_inactive_file, 0)",
              "Charged memory less the page cache that is first to be reclaimed") },
    { FORMULA("mem", NULL, BYTES, "mem_working_set", "Another name for mem_working_set"),
      .flags = HIDDEN },
    { FORMULA("mem_limit", "MEM-LIMIT", BYTES, "lowest(mem_max)",
              "The tightest of its own and its ancestors' memory limits") },
    { FORMULA("mem_limited", NULL, BOOLEAN, "applies(mem_limit)", "Whether it has such a limit") },
    { FORMULA("mem_limit_used", "MEM-USED%", PERCENT,
              "at_lowest(mem_max, 100 * mem_working_set / mem_max)",
              "The working set of the group with that limit, as a share of it") },
    { FORMULA("cpu_limit", "LIMIT%", PERCENT, "lowest(cpu_quota)",
              "The tightest of its own and its ancestors' quotas, in percent of one core") },
    { FORMULA("cpu_limited", NULL, BOOLEAN, "applies(cpu_limit)", "Whether it has such a quota") },
    { FORMULA("cpu_limit_used", "CPU-USED%", PERCENT, "at_lowest(cpu_quota, 100 * cpu / cpu_quota)",
              "The CPU time of the group with that quota, as a share of it") },
    { .name = "throttled_periods",
      .file = FILE_CPU_THROTTLING,
      .key = "nr_throttled nr_throttled",
      .kind = COUNTER,
      .flags = HIDDEN,
      .help = "Periods in which its own quota ran out" },
    { FORMULA("throttled_here", NULL, PERCENT, "min(cpu_period * throttled_periods * 100, 100)",
              "The share of periods in which its own quota ran out"),
      .flags = HIDDEN },
    { FORMULA("cpu_throttled", "THROT%", PERCENT, "highest(throttled_here)",
              "The share of periods that ended throttled, by its own quota or an ancestor's") },
    { FORMULA("throttled_by", NULL, WORDS, "at_highest(throttled_here, cgroup)",
              "The group whose quota throttles it most") },
    { FORMULA("tasks_limit", "TASK-LIMIT", NUMBER, "lowest(tasks_max)",
              "The tightest of its own and its ancestors' limits on threads") },
    PRESSURE_METRICS("cpu", "CPU", FILE_PRESSURE_CPU, "a CPU"),
    PRESSURE_METRICS("mem", "MEM", FILE_PRESSURE_MEMORY, "memory"),
    PRESSURE_METRICS("io", "IO", FILE_PRESSURE_IO, "block I/O"),
};

static const struct metric disk_metrics[] = {
    [CGROUP_DISK_NAME] = { .name = "disk",
                           .kind = TEXT,
                           .help = "The kernel's name for the device" },
    [CGROUP_DISK_IO] = IO_METRICS,
};

static const struct metric host_metrics[] = {
    { .name = "cgroup_mounts",
      .kind = TEXT,
      .flags = HIDDEN,
      .help = "Where cgroup hierarchies are mounted, one on each line" },
};

const struct metric_set cgroup_sets[] = {
    [SET_CGROUPS] = METRIC_SET(ENTITY_CGROUP, cgroup_metrics),
    [SET_CGROUP_DISKS] = METRIC_SET(ENTITY_CGROUP_DISK, disk_metrics),
    [SET_CGROUP_HOST] = METRIC_SET(ENTITY_HOST, host_metrics),
    { 0 },
};
