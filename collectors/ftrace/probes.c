#include "collectors/ftrace/probes.h"

#include <event-parse.h>
#include <linux/futex.h>
#include <string.h>

#include "collectors/ftrace/format.h"

enum {
    OPTIONAL = 1 << 0, /* its feature does without it */
    NARROW = 1 << 1,
    BEGINS = 1 << 2, /* sets state.on */
    SOFT = 1 << 3,
    VECTOR = 1 << 4,
};

/* Which fields of a tracepoint become which parts of an event. */
struct probe {
    const char *name;
    enum feature feature;
    enum event_type type;
    unsigned flags;
    const char *other, *values[3], *text;
    const char *comm; /* of `other` */
    const char *filter;
};

#define IRQ_VECTOR_PROBES(vector) \
    { "irq_vectors:" vector "_entry", FEATURE_IRQS, EVENT_IRQ_ENTER, OPTIONAL | VECTOR, \
      .values = { "vector" } }, \
    { \
        "irq_vectors:" vector "_exit", FEATURE_IRQS, EVENT_IRQ_EXIT, OPTIONAL | VECTOR, \
            .values = { \
                "vector" \
            } \
    }
#define BLOCK_FIELDS(size) .values = { "dev", "sector", (size) }, .text = "rwbs"
#define WAKE_FIELDS(cpu) .other = "pid", .values = { (cpu) }, .comm = "comm"

static const struct probe probes[] = {
    { "sched:sched_switch", FEATURE_SWITCHES, EVENT_SWITCH, .other = "next_pid",
      .values = { "prev_state", "prev_prio", "next_prio" }, .text = "prev_comm",
      .comm = "next_comm" },
    /* Unlike sched_wakeup, this fires where the waker runs. */
    { "sched:sched_waking", FEATURE_WAKES, EVENT_WAKE, WAKE_FIELDS("target_cpu") },
    { "sched:sched_wakeup_new", FEATURE_WAKES, EVENT_WAKE, OPTIONAL, WAKE_FIELDS("target_cpu") },
    { "sched:sched_migrate_task", FEATURE_MIGRATIONS, EVENT_MIGRATE, .other = "pid",
      .values = { "dest_cpu" } },
    { "task:task_newtask", FEATURE_FORKS, EVENT_FORK, .other = "pid",
      .values = { [2] = "clone_flags" }, .comm = "comm" },
    { "task:task_rename", FEATURE_NAMES, EVENT_NAME, OPTIONAL, .other = "pid", .comm = "newcomm" },
    { "sched:sched_process_exec", FEATURE_EXITS, EVENT_EXEC, .other = "old_pid",
      .text = "filename" },
    { "sched:sched_process_exit", FEATURE_EXITS, EVENT_EXIT, .other = "pid", .comm = "comm" },
    { "cgroup:cgroup_attach_task", FEATURE_CGROUPS, EVENT_ATTACH, .other = "pid",
      .text = "dst_path" },

    { "signal:signal_generate", FEATURE_NOTICES, EVENT_SIGNAL, OPTIONAL, .other = "pid",
      .values = { "sig" } },
    { "module:module_load", FEATURE_NOTICES, EVENT_MODULE, OPTIONAL | BEGINS, .text = "name" },
    { "module:module_free", FEATURE_NOTICES, EVENT_MODULE, OPTIONAL, .text = "name" },
    { "power:suspend_resume", FEATURE_NOTICES, EVENT_SUSPEND, OPTIONAL, .values = { "start" },
      .filter = "(action == \"suspend_enter\" && start == 1) || "
                "(action == \"thaw_processes\" && start == 0)" },
    { "ftrace:print", FEATURE_NOTICES, EVENT_MARK, OPTIONAL, .text = "buf" },

    { "irq:irq_handler_entry", FEATURE_IRQS, EVENT_IRQ_ENTER, .values = { "irq" }, .text = "name" },
    { "irq:irq_handler_exit", FEATURE_IRQS, EVENT_IRQ_EXIT, .values = { "irq" } },
    { "irq:softirq_entry", FEATURE_IRQS, EVENT_IRQ_ENTER, SOFT, .values = { "vec" } },
    { "irq:softirq_exit", FEATURE_IRQS, EVENT_IRQ_EXIT, SOFT, .values = { "vec" } },
    IRQ_VECTOR_PROBES("local_timer"),
    IRQ_VECTOR_PROBES("reschedule"),
    IRQ_VECTOR_PROBES("call_function"),
    IRQ_VECTOR_PROBES("call_function_single"),

    { "block:block_rq_issue", FEATURE_DISKS, EVENT_IO_ISSUE, BLOCK_FIELDS("nr_sector") },
    { "block:block_rq_complete", FEATURE_DISKS, EVENT_IO_COMPLETE, BLOCK_FIELDS("nr_sector") },
    { "block:block_bio_queue", FEATURE_BLOCK, EVENT_IO_QUEUE, BLOCK_FIELDS("nr_sector") },
    { "block:block_split", FEATURE_BLOCK, EVENT_IO_SPLIT, OPTIONAL, BLOCK_FIELDS("new_sector") },

    { "kmem:mm_page_alloc", FEATURE_PAGES, EVENT_PAGE_ALLOC, NARROW,
      .values = { "pfn", "order", "migratetype" } },
    { "filemap:mm_filemap_add_to_page_cache", FEATURE_PAGES, EVENT_PAGE_CACHE, NARROW,
      .values = { "pfn", "order" } },
    { "kmem:mm_page_free", FEATURE_PAGES, EVENT_PAGE_FREE, .values = { "pfn", "order" } },
    { "kmem:kmalloc", FEATURE_KMALLOC, EVENT_KMALLOC, NARROW,
      .values = { "bytes_req", "bytes_alloc" } },
    { "vmscan:mm_vmscan_direct_reclaim_begin", FEATURE_RECLAIM, EVENT_RECLAIM, .flags = BEGINS },
    { "vmscan:mm_vmscan_direct_reclaim_end", FEATURE_RECLAIM, EVENT_RECLAIM, .flags = 0 },
    { "vmscan:mm_vmscan_memcg_reclaim_begin", FEATURE_RECLAIM, EVENT_RECLAIM,
      .flags = OPTIONAL | BEGINS },
    { "vmscan:mm_vmscan_memcg_reclaim_end", FEATURE_RECLAIM, EVENT_RECLAIM, .flags = OPTIONAL },

    { "syscalls:sys_enter_futex", FEATURE_FUTEX, EVENT_FUTEX, NARROW | BEGINS,
      .values = { [1] = "op" } },
    { "syscalls:sys_exit_futex", FEATURE_FUTEX, EVENT_FUTEX, .flags = NARROW },
};

struct binding {
    const struct probe *probe;
    struct trace_field other, values[3], text, comm;
};

enum { REMEMBERED_NAMES = 4096 };

struct decoder {
    struct event_sink sink;
    ARRAY(uint8_t) by_id; /* a place in `bindings`, plus one */
    struct binding bindings[COUNT_OF(probes)];
    struct trace_field type, flags, pid;
    bool naming;
    /* Nearly every record has a name, and one is passed on only where it is news. */
    struct {
        pid_t tid;
        char comm[COMM_SIZE];
    } names[REMEMBERED_NAMES];
};

struct decoder *decoder_create(struct event_sink sink)
{
    struct decoder *decoder = NEW(struct decoder);

    decoder->sink = sink;
    return decoder;
}

void decoder_free(struct decoder *decoder)
{
    if (decoder)
        ARRAY_FREE(&decoder->by_id);
    free(decoder);
}

static struct trace_field field_of(struct tep_event *format, const char *name)
{
    return name ? trace_field_find(format, name) : (struct trace_field){ 0 };
}

static bool switch_on(struct instance *instance, const struct probe *probe)
{
    struct error ignored;

    /* Marks are always on. From Linux 6.17 an instance can also get those meant for everybody. */
    if (probe->type == EVENT_MARK) {
        instance_write(instance, "options/copy_trace_marker", "1", &ignored);
        return true;
    }
    return (!probe->filter ||
            instance_write_event(instance, probe->name, "filter", probe->filter, &ignored)) &&
           instance_write_event(instance, probe->name, "enable", "1", &ignored);
}

static bool attach(struct decoder *decoder, struct instance *instance, size_t index)
{
    const struct probe *probe = &probes[index];
    struct binding *binding = &decoder->bindings[index];
    struct error ignored;
    struct tep_event *format = tracing_event_format(instance->tracing, probe->name, &ignored);

    if (!format || !switch_on(instance, probe))
        return false;
    *binding = (struct binding){ .probe = probe,
                                 .other = field_of(format, probe->other),
                                 .text = field_of(format, probe->text),
                                 .comm = field_of(format, probe->comm) };
    for (size_t i = 0; i < COUNT_OF(probe->values); i++)
        binding->values[i] = field_of(format, probe->values[i]);
    decoder->type = field_of(format, "common_type");
    decoder->flags = field_of(format, "common_flags");
    decoder->pid = field_of(format, "common_pid");
    while (decoder->by_id.count <= (size_t)format->id)
        ARRAY_PUSH(&decoder->by_id, 0);
    decoder->by_id.items[format->id] = (uint8_t)(index + 1);
    return true;
}

unsigned decoder_attach(struct decoder *decoder, struct instance *wide, struct instance *narrow,
                        unsigned wanted)
{
    decoder->naming = wanted & FEATURE_NAMES;
    for (size_t i = 0; i < COUNT_OF(probes); i++)
        if ((wanted & probes[i].feature) &&
            !attach(decoder, probes[i].flags & NARROW ? narrow : wide, i) &&
            !(probes[i].flags & OPTIONAL))
            wanted &= ~(unsigned)probes[i].feature;
    return wanted;
}

static void send_name(struct decoder *decoder, const struct event *cause, pid_t tid,
                      const char *comm, size_t length)
{
    __typeof__(*decoder->names) *known = &decoder->names[(unsigned)tid % REMEMBERED_NAMES];

    length = MIN(length, COMM_SIZE - 1);
    if (tid <= 0 || (cause->type != EVENT_FORK && known->tid == tid && !known->comm[length] &&
                     memcmp(known->comm, comm, length) == 0))
        return;
    known->tid = tid;
    memset(known->comm, 0, sizeof known->comm);
    memcpy(known->comm, comm, length);
    event_send(decoder->sink,
               &(struct event){ cause->time, EVENT_NAME, .cpu = cause->cpu, .tid = NO_TASK,
                                .other = tid, .text = comm, .length = length });
}

/* The bits that /proc shows as S, D, T, t, X, Z, P and I. A higher one marks a preemption. */
static enum phase phase_of(int64_t state)
{
    enum { UNINTERRUPTIBLE = 0x02, DEAD = 0x10 | 0x20, ANY = 0xff };

    if (!(state & ANY))
        return PHASE_PREEMPTED;
    return state & DEAD              ? PHASE_DEAD
           : state & UNINTERRUPTIBLE ? PHASE_UNINTERRUPTIBLE
                                     : PHASE_SLEEPING;
}

static void describe_irq(const struct probe *probe, struct event *event)
{
    static const char *const soft[] = { "HI",       "TIMER",   "NET_TX", "NET_RX",  "BLOCK",
                                        "IRQ_POLL", "TASKLET", "SCHED",  "HRTIMER", "RCU" };

    event->irq.kind = probe->flags & SOFT     ? IRQ_SOFT
                      : probe->flags & VECTOR ? IRQ_VECTOR
                                              : IRQ_HARD;
    if (event->type == EVENT_IRQ_EXIT)
        return;
    if (event->irq.kind == IRQ_VECTOR) {
        event->text = strchr(probe->name, ':') + 1;
        event->length = strlen(event->text) - strlen("_entry");
    } else if (event->irq.kind == IRQ_SOFT && (uint64_t)event->irq.number < COUNT_OF(soft)) {
        event->text = soft[event->irq.number];
        event->length = strlen(event->text);
    }
}

/* False for what moves no data, such as a flush or a discard. */
static bool describe_block(struct event *event)
{
    /* An F before the operation's letter asks for a flush first. */
    size_t at = event->length > 1 && event->text[0] == 'F';

    if (event->type == EVENT_IO_SPLIT)
        event->block.sectors -= event->block.sector;
    event->other = event->length ? event->text[at] : 0;
    event->length = 0;
    return (event->other == 'R' || event->other == 'W') && event->block.sectors > 0;
}

static bool futex_waits(int64_t operation)
{
    enum { LOCK_PI2 = 13 /* newer than some headers */ };
    int command = (int)operation & FUTEX_CMD_MASK;

    return command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET || command == FUTEX_LOCK_PI ||
           command == FUTEX_WAIT_REQUEUE_PI || command == LOCK_PI2;
}

/* Turns the kernel's values into neutral ones. False if the event is of no interest. */
static bool neutralize(struct decoder *decoder, const struct probe *probe, struct event *event)
{
    enum { MIGRATE_MOVABLE = 1 };

    if (probe->flags & BEGINS)
        event->state.on = true;
    switch (event->type) {
    case EVENT_SWITCH:
        if (decoder->naming)
            send_name(decoder, event, event->tid, event->text, event->length);
        event->length = 0;
        event->switched.phase = phase_of(event->switched.phase);
        return true;
    case EVENT_IRQ_ENTER:
    case EVENT_IRQ_EXIT:
        describe_irq(probe, event);
        return true;
    case EVENT_IO_QUEUE:
    case EVENT_IO_SPLIT:
    case EVENT_IO_ISSUE:
    case EVENT_IO_COMPLETE:
        return describe_block(event);
    case EVENT_PAGE_ALLOC:
        event->page.movable = event->page.movable == MIGRATE_MOVABLE;
        return event->page.frame != -1;
    case EVENT_FUTEX:
        return !event->state.on || futex_waits(event->values[1]);
    case EVENT_MARK:
        event->length -= event->length && event->text[event->length - 1] == '\n';
        return true;
    default:
        return event->type != EVENT_NAME;
    }
}

static enum event_context context_of(int64_t flags)
{
    enum { IN_HARDIRQ = 0x08, IN_SOFTIRQ = 0x10, IN_NMI = 0x40 };

    return flags & (IN_HARDIRQ | IN_NMI) ? CONTEXT_HARDIRQ
           : flags & IN_SOFTIRQ          ? CONTEXT_SOFTIRQ
                                         : CONTEXT_TASK;
}

void decoder_take(void *context, int cpu, int64_t time, const void *record, size_t size)
{
    struct decoder *decoder = context;
    size_t id = (size_t)trace_field_number(decoder->type, record, size), length;

    if (id >= decoder->by_id.count || !decoder->by_id.items[id])
        return;

    const struct binding *binding = &decoder->bindings[decoder->by_id.items[id] - 1];
    struct event event = {
        .time = time,
        .type = binding->probe->type,
        .context = context_of(trace_field_number(decoder->flags, record, size)),
        .cpu = cpu,
        .text = "",
        .tid = (pid_t)trace_field_number(decoder->pid, record, size),
        .other = (pid_t)trace_field_number(binding->other, record, size),
    };
    struct trace_field text = binding->text;

    for (size_t i = 0; i < COUNT_OF(event.values); i++)
        event.values[i] = trace_field_number(binding->values[i], record, size);
    if (event.type == EVENT_MARK && text.offset < size)
        text.size = (uint16_t)(size - text.offset);
    if (text.size && (decoder->naming || event.type != EVENT_SWITCH))
        event.text = trace_field_text(text, record, size, &event.length);
    event.length = MIN(event.length, LONGEST_EVENT_TEXT);

    bool wanted = neutralize(decoder, binding->probe, &event);
    /* A child is named once it exists, and any other task before what it does. */
    if (event.type == EVENT_FORK)
        event_send(decoder->sink, &event);
    if (decoder->naming && binding->comm.size) {
        const char *comm = trace_field_text(binding->comm, record, size, &length);

        send_name(decoder, &event, event.other, comm, length);
    }
    if (wanted && event.type != EVENT_FORK)
        event_send(decoder->sink, &event);
}
