#include "collectors/tasks/metrics.h"

#include "collectors/block_io.h"

#define CPU_TIME(column, heading, text) \
    .name = (column), .title = (heading), .kind = COUNTER, .unit = PERCENT, \
    .show = PERCENT_OF_TIME, .help = (text)
#define CPU_TICKS(column, heading, position, text) \
    CPU_TIME(column, heading, text), .file = TASK_STAT, .field = (position), .scale = TICKS
#define MEMORY(column, heading, name_in_file, text) \
    .name = (column), .title = (heading), .file = TASK_MEMORY, .key = (name_in_file), \
    .unit = BYTES, .scale = KIBI, .help = (text)

#define CGROUP \
    { \
        .name = "cgroup", .kind = TEXT, .help = "Path of its cgroup" \
    }
#define CGROUP_PATHS \
    { \
        .name = "cgroup_paths", .kind = TEXT, .flags = HIDDEN, \
        .help = "Its paths in all cgroup hierarchies, one on each line" \
    }
#define EXITED \
    { \
        .name = "exited", .unit = BOOLEAN, .help = "Whether it ended in this interval" \
    }

/* /proc/PID/stat counts these for all of a process's threads, past and present. */
#define COMMON(limit) \
    { CPU_TICKS("cpu_user", "USER%", 14, "CPU time in user mode"), .ceiling = (limit) }, \
        { CPU_TICKS("cpu_system", "SYS%", 15, "CPU time in the kernel"), .ceiling = (limit) }, \
        { .name = "faults_minor", \
          .file = TASK_STAT, \
          .field = 10, \
          .kind = COUNTER, \
          .title = "MINFLT/s", \
          .help = "Page faults served from memory" }, \
        { .name = "faults_major", \
          .file = TASK_STAT, \
          .field = 12, \
          .kind = COUNTER, \
          .title = "MAJFLT/s", \
          .help = "Page faults that needed I/O" }, \
    { \
        .name = "age", .file = TASK_STAT, .field = 22, .unit = SECONDS, .scale = TICKS, \
        .show = AGE, .sum = LARGEST, .help = "Time since it started" \
    }

static const struct metric process_metrics[] = {
    [PROCESS_PID] = { .name = "pid", .unit = IDENTIFIER, .help = "Process id" },
    [PROCESS_USER] = { .name = "user", .kind = TEXT, .help = "Name of the effective user" },
    [PROCESS_UID] = { .name = "uid", .unit = IDENTIFIER, .help = "Effective user id" },
    [PROCESS_CMDLINE] = { .name = "cmdline",
                          .kind = TEXT,
                          .help = "Command line, up to 4096 bytes" },
    [PROCESS_CGROUP] = CGROUP,
    [PROCESS_CGROUP_PATHS] = CGROUP_PATHS,
    [PROCESS_EXITED] = EXITED,
    [PROCESS_CPU] = { CPU_TIME("cpu", "CPU%", "CPU time, in percent of one core"), .scale = MICRO },
    COMMON(0),
    { .name = "ppid",
      .file = TASK_STAT,
      .field = 4,
      .unit = IDENTIFIER,
      .help = "Parent's process id" },
    { .name = "threads",
      .file = TASK_STAT,
      .field = 20,
      .title = "THR",
      .help = "Threads in the process" },
    { CPU_TICKS("children_user", NULL, 16, "User time of reaped children"), .flags = HIDDEN },
    { CPU_TICKS("children_system", NULL, 17, "Kernel time of reaped children"), .flags = HIDDEN },
    { .name = "cpu_children",
      .kind = DERIVED,
      .unit = PERCENT,
      .title = "CHILD%",
      .formula = "children_user + children_system",
      .help = "All the CPU time of the children that the process reaped in this interval" },
    { MEMORY("mem_rss", "RSS", "VmRSS", "Resident memory of the process") },
    { MEMORY("mem_virtual", "VIRT", "VmSize", "Its address space") },
    { MEMORY("mem_file", "FILE", "RssFile", "Its resident pages of files"), .flags = HIDDEN },
    { MEMORY("mem_shmem", "SHMEM", "RssShmem", "Its resident shared memory"), .flags = HIDDEN },
    { .name = "mem_shared",
      .kind = DERIVED,
      .unit = BYTES,
      .title = "SHARED",
      .formula = "mem_file + mem_shmem",
      .help = "Its resident memory that others could share" },
    { MEMORY("mem_text", "TEXT", "VmExe", "The size of its program's code") },
    { MEMORY("mem_swap", "SWAP", "VmSwap", "Its anonymous memory in swap") },
    { .name = "mem",
      .kind = DERIVED,
      .unit = BYTES,
      .formula = "mem_rss",
      .flags = HIDDEN,
      .help = "Another name for mem_rss" },
    { .name = "command",
      .kind = DERIVED,
      .unit = WORDS,
      .formula = "either(cmdline, comm)",
      .flags = HIDDEN,
      .help = "The command line, or the name where there is none" },
};

static const struct metric thread_metrics[] = {
    [THREAD_TID] = { .name = "tid", .unit = IDENTIFIER, .sum = LEADER, .help = "Thread id" },
    [THREAD_COMM] = { .name = "comm",
                      .kind = TEXT,
                      .sum = LEADER,
                      .title = "NAME",
                      .help = "The task's name" },
    [THREAD_STATE] = { .name = "state",
                       .kind = TEXT,
                       .sum = LEADER,
                       .title = "S",
                       .help =
                           "R runnable, S asleep, D uninterruptible, I idle, T stopped, Z zombie" },
    [THREAD_POLICY] = { .name = "policy",
                        .kind = TEXT,
                        .sum = LEADER,
                        .help = "Scheduling policy" },
    [THREAD_WCHAN] = { .name = "wchan",
                       .kind = TEXT,
                       .sum = LEADER,
                       .flags = ON_DEMAND,
                       .help = "Kernel function that it sleeps in; read for rows in sight and in "
                               "state D" },
    [THREAD_CGROUP] = CGROUP,
    [THREAD_CGROUP_PATHS] = CGROUP_PATHS,
    [THREAD_EXITED] = EXITED,
    [THREAD_CPU] = { CPU_TIME("cpu", "CPU%", "CPU time, in percent of one core"), .scale = MICRO,
                     .ceiling = 100 },
    [THREAD_CPU_WAIT] = { CPU_TIME("cpu_wait", "WAIT%", "Time runnable but not running"),
                          .scale = MICRO, .ceiling = 100 },
    [THREAD_IO_WAIT] = { CPU_TIME("io_wait", "IOWAIT%",
                                  "Time waiting for block I/O; needs kernel.task_delayacct=1"),
                         .scale = TICKS, .ceiling = 100 },
    COMMON(100),
    { .name = "priority",
      .file = TASK_STAT,
      .field = 18,
      .unit = IDENTIFIER,
      .sum = LEADER,
      .title = "PRI",
      .help = "Kernel priority: lower runs first, and below 0 is real time" },
    { .name = "nice",
      .file = TASK_STAT,
      .field = 19,
      .unit = IDENTIFIER,
      .sum = LEADER,
      .title = "NI",
      .help = "Nice value" },
    { .name = "processor",
      .file = TASK_STAT,
      .field = 39,
      .unit = IDENTIFIER,
      .sum = LEADER,
      .title = "CORE",
      .help = "The CPU that it last ran on" },
    { IO_READ("Bytes that it had read from storage"), .file = TASK_IO, .key = "read_bytes" },
    { IO_WRITE("Bytes that it dirtied or wrote directly, so this runs ahead of the disk"),
      .file = TASK_IO, .key = "write_bytes" },
    BLOCK_METRIC,
    { .name = "switches_voluntary",
      .file = TASK_STATUS,
      .key = "voluntary_ctxt_switches",
      .kind = COUNTER,
      .title = "SLEEP/s",
      .help = "Times that it gave up the CPU to wait" },
    { .name = "switches_forced",
      .file = TASK_STATUS,
      .key = "nonvoluntary_ctxt_switches",
      .kind = COUNTER,
      .title = "FORCED/s",
      .help = "Times that it was preempted" },
};

const struct metric_set task_sets[] = {
    METRIC_SET(ENTITY_PROCESS, process_metrics),
    METRIC_SET(ENTITY_THREAD, thread_metrics),
    { 0 },
};

const char *task_policy_name(int64_t policy)
{
    static const char *const names[] = { "other", "fifo", "rr",       "batch",
                                         "iso",   "idle", "deadline", "ext" };

    return policy >= 0 && policy < (int64_t)COUNT_OF(names) ? names[policy] : "unknown";
}
