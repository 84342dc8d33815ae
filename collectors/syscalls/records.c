#include "collectors/syscalls/records.h"

#include <linux/magic.h>
#include <math.h>
#include <string.h>

_Static_assert((int)KERNEL_SLOTS == CALL_SLOTS && (int)KERNEL_ARGUMENTS == CALL_ARGUMENTS &&
                   (int)KERNEL_STEP_BITS == HISTOGRAM_STEP_BITS,
               "the BPF program lays things out as the analysis does");

/* The body of PERF_RECORD_FORK and PERF_RECORD_EXIT. */
struct lineage {
    pid_t pid, parent_pid, tid, parent_tid;
};

static bool is_time(uint64_t time)
{
    return time > 0 && time <= INT64_MAX;
}

struct traced_thread *records_thread(struct syscall_log *log, const struct kernel_who *who,
                                     int64_t time)
{
    struct traced_thread *thread = threads_at(&log->threads, who->pid, who->tid, time);

    thread_set_comm(thread, who->comm, sizeof who->comm);
    return thread;
}

void records_take_call(struct traced_thread *thread, const struct kernel_call *call)
{
    struct call taken = { .slot = call->slot, .entered = (int64_t)call->entered };

    thread->in_call = false;
    if (!is_time(call->entered) || call->slot >= CALL_SLOTS)
        return;
    /* Texts of an earlier call are left over if that got no line. */
    if (thread->call.entered != taken.entered)
        call_texts_clear(&thread->texts);
    memcpy(taken.arguments, call->arguments, sizeof taken.arguments);
    log_enter(thread, &taken);
}

void records_take_row(struct syscall_log *log, struct traced_thread *thread, unsigned slot,
                      const struct kernel_row *row, bool provisional)
{
    struct tally tally = { .calls = row->calls,
                           .errors = row->errors,
                           .squares =
                               ldexp((double)row->squares_high, 64) + (double)row->squares_low };
    unsigned fullest = 0;

    if (slot >= CALL_SLOTS || !row->calls)
        return;
    for (unsigned bucket = 0; bucket < KERNEL_BUCKETS; bucket++) {
        histogram_add_bucket(&tally.times, bucket, row->buckets[bucket]);
        fullest = row->buckets[bucket] > row->buckets[fullest] ? bucket : fullest;
    }
    /* The buckets have 32 bits. One that wrapped lies among the fullest. */
    if (row->calls > tally.times.count)
        histogram_add_bucket(&tally.times, fullest, row->calls - tally.times.count);
    tally.times.total = row->total;
    tally.times.least = row->least;
    tally.times.most = row->most;
    tally_merge(thread_tally(&log->threads, thread, slot, provisional), &tally);
    histogram_free(&tally.times);
}

/* Spelt as in /proc/PID/fd. */
static char *file_name(const struct record_text *record, size_t size)
{
    struct buffer path = { 0 };

    if (record->magic == PIPEFS_MAGIC || record->magic == SOCKFS_MAGIC)
        return format_text("%s:[%llu]", record->magic == PIPEFS_MAGIC ? "pipe" : "socket",
                           record->inode);
    if (record->magic == ANON_INODE_FS_MAGIC)
        return format_text("anon_inode:%.*s", (int)size, record->text);
    buffer_add_text(&path, record->whole ? "" : "...");
    while (size > 1) {
        const char *before = memrchr(record->text, '\0', size - 1);
        const char *name = before ? before + 1 : record->text;

        buffer_add_byte(&path, '/');
        buffer_add(&path, name, record->text + size - 1 - name);
        size = name - record->text;
    }
    buffer_add_text(&path, path.length ? "" : "/");
    return buffer_take(&path);
}

static void take_text(struct traced_thread *thread, const struct record_text *record, size_t size)
{
    if (thread->call.entered != (int64_t)record->head.time)
        call_texts_clear(&thread->texts);
    thread->call.entered = (int64_t)record->head.time;
    free(thread->texts.texts[record->head.argument]);
    thread->texts.texts[record->head.argument] =
        record->head.type == RECORD_FILE
            ? file_name(record, size)
            : format_text("%.*s%s", (int)size, record->text, record->whole ? "" : "...");
}

const struct record_exit *records_take_bpf(struct syscall_log *log, const void *data, size_t size)
{
    const struct record_head *head = data;
    const struct record_call *call = data;
    const struct record_exit *exit = data;

    if (size < sizeof *head || !is_time(head->time))
        return NULL;

    int64_t time = (int64_t)head->time;
    struct traced_thread *thread = records_thread(log, &head->who, time);
    if (head->type == RECORD_CALL && size >= sizeof *call) {
        records_take_call(thread, &call->call);
        if (thread->in_call)
            log_print_call(log, thread, time, call->result);
    } else if (head->type == RECORD_EXIT && size >= sizeof *exit) {
        records_take_call(thread, &exit->thread.call);
        log_exit(log, thread, time);
        return exit;
    } else if ((head->type == RECORD_STRING || head->type == RECORD_FILE) &&
               size >= sizeof(struct record_text) && head->argument < CALL_ARGUMENTS) {
        take_text(thread, data, size - sizeof(struct record_text));
    }
    return NULL;
}

static const struct lineage *lineage_of(const struct perf_record *record)
{
    const struct perf_event_header *header = record->header;
    bool fits = header->size >= sizeof *header + sizeof(struct lineage);

    return fits && (header->type == PERF_RECORD_FORK || header->type == PERF_RECORD_EXIT)
               ? (const void *)(header + 1)
               : NULL;
}

pid_t records_process(const struct perf_record *record)
{
    const struct lineage *task = lineage_of(record);

    return task && task->pid == task->tid ? task->pid : 0;
}

static void take_comm(struct syscall_log *log, const struct perf_record *record)
{
    const struct {
        struct perf_event_header header;
        pid_t pid, tid;
        char comm[];
    } *renamed = (const void *)record->header;

    if (record->header->size > sizeof *renamed && renamed->tid > 0)
        thread_set_comm(threads_at(&log->threads, renamed->pid, renamed->tid, record->time),
                        renamed->comm, record->header->size - sizeof *renamed);
}

void records_take_news(struct syscall_log *log, const struct perf_record *record)
{
    const struct lineage *task = lineage_of(record);

    if (record->time <= 0)
        return;
    if (record->header->type == PERF_RECORD_LOST)
        log_gap(log, record->time);
    if (record->header->type == PERF_RECORD_COMM)
        take_comm(log, record);
    if (!task || task->tid <= 0)
        return;

    const struct traced_thread *parent = threads_find(&log->threads, task->parent_tid);
    struct traced_thread *thread = threads_at(&log->threads, task->pid, task->tid, record->time);
    if (record->header->type == PERF_RECORD_EXIT)
        log_exit(log, thread, record->time);
    else if (parent && !*thread->comm)
        thread_set_comm(thread, parent->comm, COMM_SIZE);
}
