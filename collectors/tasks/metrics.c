#include "collectors/tasks/metrics.h"

#include "collectors/block_io.h"

#define CPU_TIME(column, heading, text) \
    .name = (column), .title = (heading), .kind = COUNTER, .unit = PERCENT, \
    .show = PERCENT_OF_TIME, .help = (text)
#define CPU_TICKS(column, heading, position, text) \
    CPU_TIME(column, heading, text), FROM_STAT(position), .scale = TICKS
#define MEMORY(column, heading, name_in_file, text) \
    .name = (column), .title = (heading), .file = TASK_MEMORY, .key = (name_in_file), \
    .unit = BYTES, .scale = KIBI, .help = (text)

#define FROM_STAT(position) .file = TASK_STAT, .field = (position)
#define FAULTS(column, heading, position, text) \
    .name = (column), .title = (heading), FROM_STAT(position), .kind = COUNTER, .help = (text)
#define SCHEDULING(column, heading, position, text) \
    .name = (column), .title = (heading), FROM_STAT(position), .unit = IDENTIFIER, .sum = LEADER, \
    .help = (text)
#define SWITCHES(column, heading, name_in_file, text) \
    .name = (column), .title = (heading), .file = TASK_STATUS, .key = (name_in_file), \
    .kind = COUNTER, .help = (text)

/* A process has these counts for all of its threads, past and present. */
/* clang-format off */
#define SHARED_METRICS(limit) \
    [TASK_CPU] = { CPU_TIME("cpu", "CPU%", "CPU time, in percent of one core"), \
                   .scale = MICRO, .ceiling = (limit) }, \
    [TASK_CPU_USER] = { CPU_TIME("cpu_user", "USER%", "CPU time in user mode"), \
                        .scale = MICRO, .ceiling = (limit) }, \
    [TASK_CPU_SYSTEM] = { CPU_TIME("cpu_system", "SYS%", "CPU time in the kernel"), \
                          .scale = MICRO, .ceiling = (limit) }, \
    [TASK_MINOR_FAULTS] = { FAULTS("faults_minor", "MINFLT/s", 10, \
                                   "Page faults served from memory") }, \
    [TASK_MAJOR_FAULTS] = { FAULTS("faults_major", "MAJFLT/s", 12, \
                                   "Page faults that needed I/O") }, \
    [TASK_START] = { .name = "age", .unit = SECONDS, .scale = TICKS, .show = AGE, .sum = LARGEST, \
                     .help = "Time since it started" }, \
    [TASK_CGROUP] = { .name = "cgroup", .kind = TEXT, .help = "Path of its cgroup" }, \
    [TASK_CGROUP_PATHS] = { .name = "cgroup_paths", .kind = TEXT, .flags = HIDDEN, \
                            .help = "Its paths in all cgroup hierarchies, one on each line" }, \
    [TASK_EXITED] = { .name = "exited", .unit = BOOLEAN, \
                      .help = "Whether it ended in this interval" }
/* clang-format on */

static const struct metric process_metrics[] = {
    [TASK_ID] = { .name = "pid", .unit = IDENTIFIER, .help = "Process id" },
    SHARED_METRICS(0),
    [PROCESS_PPID] = { .name = "ppid",
                       FROM_STAT(4),
                       .unit = IDENTIFIER,
                       .help = "Parent's process id" },
    [PROCESS_USER] = { .name = "user", .kind = TEXT, .help = "Name of the effective user" },
    [PROCESS_UID] = { .name = "uid", .unit = IDENTIFIER, .help = "Effective user id" },
    [PROCESS_CMDLINE] = { .name = "cmdline",
                          .kind = TEXT,
                          .help = "Command line, up to 4096 bytes" },
    [PROCESS_THREADS] = { .name = "threads",
                          FROM_STAT(20),
                          .title = "THR",
                          .help = "Threads in the process" },
    [PROCESS_CHILDREN_USER] = { CPU_TICKS("children_user", NULL, 16,
                                          "User time of reaped children"),
                                .flags = HIDDEN },
    [PROCESS_CHILDREN_SYSTEM] = { CPU_TICKS("children_system", NULL, 17,
                                            "Kernel time of reaped children"),
                                  .flags = HIDDEN },
    [PROCESS_EXIT_STATUS] = { .name = "exit_status",
                              .title = "STATUS",
                              .unit = IDENTIFIER,
                              .help = "The status that it ended with, or as in a shell, 128 plus "
                                      "the signal" },
    [PROCESS_EXIT_SIGNAL] = { .name = "exit_signal",
                              .title = "SIGNAL",
                              .unit = IDENTIFIER,
                              .help = "The signal that ended it" },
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
    [TASK_ID] = { .name = "tid", .unit = IDENTIFIER, .sum = LEADER, .help = "Thread id" },
    SHARED_METRICS(100),
    [THREAD_COMM] = { .name = "comm",
                      .kind = TEXT,
                      .sum = LEADER,
                      .title = "NAME",
                      .help = "The task's name" },
    [THREAD_STATE] = { .name = "state",
                       .kind = TEXT,
                       .sum = LEADER,
                       .title = "S",
                       .help = "R runnable, S asleep, D uninterruptible, I idle, T stopped, Z "
                               "zombie, X gone" },
    [THREAD_POLICY] = { .name = "policy",
                        .kind = TEXT,
                        .sum = LEADER,
                        .help = "Scheduling policy" },
    [THREAD_PRIORITY] = { SCHEDULING(
        "priority", "PRI", 18, "Kernel priority: lower runs first, and below 0 is real time") },
    [THREAD_NICE] = { SCHEDULING("nice", "NI", 19, "Nice value") },
    [THREAD_PROCESSOR] = { SCHEDULING("processor", "CORE", 39, "The CPU that it last ran on") },
    [THREAD_WCHAN] = { .name = "wchan",
                       .kind = TEXT,
                       .sum = LEADER,
                       .flags = ON_DEMAND,
                       .help = "Kernel function that it sleeps in; read for rows in sight and in "
                               "state D" },
    [THREAD_CPU_WAIT] = { CPU_TIME("cpu_wait", "WAIT%", "Time runnable but not running"),
                          .scale = MICRO, .ceiling = 100 },
    [THREAD_IO_WAIT] = { CPU_TIME("io_wait", "IOWAIT%",
                                  "Time waiting for block I/O; needs kernel.task_delayacct=1"),
                         .scale = TICKS, .ceiling = 100 },
    [THREAD_IO_READ] = { IO_READ("Bytes that it had read from storage"), .file = TASK_IO,
                         .key = "read_bytes" },
    [THREAD_IO_WRITE] = { IO_WRITE("Bytes that it dirtied or wrote directly, so this runs ahead of "
                                   "the disk"),
                          .file = TASK_IO, .key = "write_bytes" },
    [THREAD_VOLUNTARY_SWITCHES] = { SWITCHES("switches_voluntary", "SLEEP/s",
                                             "voluntary_ctxt_switches",
                                             "Times that it gave up the CPU to wait") },
    [THREAD_FORCED_SWITCHES] = { SWITCHES("switches_forced", "FORCED/s",
                                          "nonvoluntary_ctxt_switches",
                                          "Times that it was preempted") },
    BLOCK_METRIC,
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
