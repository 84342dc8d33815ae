/*
 * Records of the BPF ring and of perf, through the log to lines and a summary. The input is a
 * series of: a byte that says what follows, a byte for its length in 8-byte words, and those words.
 */
#include <string.h>

#include "analysis/syscall_graph.h"
#include "analysis/syscall_summary.h"
#include "base/bytes.h"
#include "collectors/syscalls/records.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void read_line(void *context, const struct trace_line *line)
{
    *(size_t *)context += strlen(line->name) + strlen(line->arguments ? line->arguments : "");
}

static void read_call(void *context, struct trace_line *line, uint64_t function)
{
    *(size_t *)context += line->depth + function;
}

static void take_perf(struct syscall_log *log, void *bytes, size_t size)
{
    const struct perf_event_attr attr = { .sample_type = RECORD_ALWAYS };
    struct perf_event_header *header = bytes;
    struct perf_record record;

    if (size < sizeof *header)
        return;
    header->size = (uint16_t)size;
    if (perf_record_parse(header, &attr, &record))
        records_take_news(log, &record);
}

/* What samples of perf and ftrace come to, once their fields are found. */
static void take_event(struct syscall_log *log, struct call_graphs *graphs, struct bytes in)
{
    unsigned kind = take_fixed(&in, 1), slot = take_fixed(&in, 2) % CALL_SLOTS;
    pid_t tid = (pid_t)take_fixed(&in, 1);
    struct call call = { slot, 1 + (int64_t)take_fixed(&in, 4), { 0 } };
    struct traced_thread *thread = threads_at(&log->threads, tid / 4, tid, call.entered);

    for (unsigned i = 0; i < CALL_ARGUMENTS; i++)
        call.arguments[i] = take_fixed(&in, 8);
    if (kind == 0)
        log_enter(thread, &call);
    else if (kind == 1)
        log_return(log, thread, slot, call.entered, (int64_t)call.arguments[0]);
    else if (kind == 2)
        log_probe_enter(thread, slot % 2, call.entered);
    else if (kind == 3)
        log_probe_return(log, thread, slot % 2, call.entered, (int64_t)call.arguments[0]);
    else
        graphs_add(graphs, &(struct graph_step){ call.entered, tid, slot % 8, slot / 8, kind % 2 });
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct syscall_table *table;
    size_t sum = 0;
    struct call_graphs graphs = { .print = read_call, .context = &sum };
    struct syscall_log log = { .print = read_line, .print_context = &sum };
    struct bytes in = bytes_of(data, size);
    sheet_list sheets = { 0 };

    log.table = table = table ? table : syscall_table_create();
    log_add_point(&log, "outer", true);
    log_add_point(&log, "inner", true);
    while (in.left) {
        unsigned source = take_fixed(&in, 1) % 3;
        size_t length = take_fixed(&in, 1) * sizeof(uint64_t);
        struct bytes record = take_bytes(&in, length);

        if (in.failed)
            break;

        /* A copy of the exact size, so that it is aligned and any overrun shows. */
        void *copy = memcpy(allocate(MAX(length, 1), 1), record.next, length);
        if (source == 0)
            records_take_bpf(&log, copy, length);
        else if (source == 1)
            take_perf(&log, copy, length);
        else
            take_event(&log, &graphs, record);
        free(copy);
    }
    summary_add_sheets(&log, (struct summary_style){ size % 3, size % 2 }, INT64_MAX, &sheets);
    sheets_free(&sheets);
    graphs_flush(&graphs);
    log_free(&log);
    return 0;
}
