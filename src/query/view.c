#include "query/view.h"

#include "base/words.h"

#define NET_COLUMNS \
    "interface,net_received,net_sent,packets_received,packets_sent,net_errors,net_drops"
#define SUMMED_TASK_COLUMNS "count,cpu,cpu_user,cpu_system,cpu_wait,io_read,io_write,faults_major"

static const struct view cgroup_disks = {
    .name = "disks",
    .title = "Disks",
    .entity = ENTITY_CGROUP_DISK,
    .label = "disk",
    .columns = "disk,io_read,io_write,read_ops,write_ops",
    .spare = "read_ops,write_ops",
    .sort = "block",
};

static const struct view cgroup_nets = {
    .name = "nets",
    .title = "Network",
    .entity = ENTITY_CGROUP_NET,
    .label = "interface",
    .columns = NET_COLUMNS ",container",
    .spare = "container,net_drops,net_errors",
    .sort = "net",
};

const struct view views[VIEW_COUNT] = {
    [VIEW_PROCS] = {
        .name = "procs", .title = "Processes", .entity = ENTITY_PROCESS,
        .label = "pid", .inner_label = "container_pid", .parent = "ppid",
        .columns = "pid,user,state,cpu,cpu_wait,mem_rss,io_read,io_write,threads,nice,age,container,"
                   "command",
        .spare = "nice,age,container,container_pid,threads,cpu_wait,io_read,io_write,user,state,mem_rss",
        .sort = "cpu",
        .summed_columns = SUMMED_TASK_COLUMNS ",mem_rss,mem_swap,threads",
    },
    [VIEW_THREADS] = {
        .name = "threads", .title = "Threads", .entity = ENTITY_THREAD, .label = "tid",
        .inner_label = "container_tid",
        .columns = "tid,pid,user,state,cpu,cpu_wait,io_read,io_write,switches_voluntary,"
                   "switches_forced,processor,wchan,container,comm",
        .spare = "processor,container,wchan,container_tid,switches_forced,switches_voluntary,pid,"
                 "io_read,io_write,user,cpu_wait,state",
        .sort = "cpu",
        .summed_columns = SUMMED_TASK_COLUMNS ",switches_voluntary,switches_forced",
    },
    [VIEW_CGROUPS] = {
        .name = "cgroups", .title = "Cgroups", .entity = ENTITY_CGROUP, .label = "cgroup",
        .columns = "cgroup,cpu,cpu_limit,cpu_throttled,mem_working_set,mem_limit,io_read,io_write,"
                   "tasks,pressure_cpu,pressure_mem,pressure_io,oom_kills",
        .spare = "oom_kills,pressure_mem,pressure_io,pressure_cpu,tasks,io_read,io_write,mem_limit,"
                 "cpu_limit,cpu_throttled,mem_working_set",
        .sort = "cpu",
    },
    [VIEW_DISKS] = {
        .name = "disks", .title = "Disks", .entity = ENTITY_DISK, .label = "disk", .parent = "parent",
        .columns = "disk,io_read,io_write,read_ops,write_ops,read_latency,write_latency,queue,busy,"
                   "discard_ops,flush_ops,mount",
        .spare = "flush_ops,discard_ops,mount,busy,read_ops,write_ops,queue,read_latency,"
                 "write_latency",
        .sort = "block", .attached = &cgroup_disks,
    },
    [VIEW_CPUS] = {
        .name = "cpus", .title = "CPUs", .entity = ENTITY_CPU, .label = "processor",
        .columns = "processor,cpu,cpu_user,cpu_system,cpu_irq,cpu_iowait,cpu_steal,cpu_guest,"
                   "frequency,online",
        .spare = "cpu_guest,frequency,online,cpu_steal,cpu_irq,cpu_iowait,cpu_system,cpu_user",
        .sort = "processor",
    },
    [VIEW_NETS] = {
        .name = "nets", .title = "Network", .entity = ENTITY_NET, .label = "interface",
        .columns = NET_COLUMNS, .spare = "net_drops,net_errors,packets_sent,packets_received",
        .sort = "net", .attached = &cgroup_nets,
    },
    [VIEW_HOST] = {
        .name = "host", .title = "Host", .entity = ENTITY_HOST, .label = "hostname",
        .columns = "cpu,cpu_user,cpu_system,cpu_iowait,load1,mem_used,mem_available,swap_used,"
                   "io_read,io_write,net_received,net_sent,pressure_cpu,pressure_mem,pressure_io",
        .spare = "", .sort = "cpu", },
    [VIEW_FINDINGS] = { .name = "findings", .title = "Findings", .entity = ENTITY_FINDING, .label = "rule",
        .columns = "rule,duration,ongoing,message", .spare = "", .sort = "duration", },
};

const struct view *view_find(const char *name, struct error *error)
{
    const char *names[VIEW_COUNT + 1] = { NULL };
    int index;

    for (int i = 0; i < VIEW_COUNT; i++)
        names[i] = views[i].name;
    return parse_choice(name, names, "view", &index, error) ? &views[index] : NULL;
}
