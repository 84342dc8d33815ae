#include "collectors/perf/record.h"

#include <string.h>

#include "base/bytes.h"

/* Unlike hptop's own formats, these are in the machine's byte order. */
static void take_native(struct bytes *in, void *value, size_t size)
{
    struct bytes taken = take_bytes(in, size);

    if (!in->failed)
        memcpy(value, taken.next, size);
}

static uint64_t take_word(struct bytes *in, bool present)
{
    uint64_t word = 0;

    if (present)
        take_native(in, &word, sizeof word);
    return word;
}

static const uint64_t *take_words(struct bytes *in, uint64_t count)
{
    return (const uint64_t *)take_bytes(in, MIN(count, UINT16_MAX) * sizeof(uint64_t)).next;
}

static void take_task_and_time(struct bytes *in, uint64_t type, struct perf_record *record)
{
    if (type & PERF_SAMPLE_TID) {
        take_native(in, &record->pid, sizeof record->pid);
        take_native(in, &record->tid, sizeof record->tid);
    }
    record->time = (int64_t)take_word(in, type & PERF_SAMPLE_TIME);
}

static void skip_counts(struct bytes *in, uint64_t format)
{
    uint64_t times = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    uint64_t members = format & PERF_FORMAT_GROUP ? take_word(in, true) : 1;

    take_words(in, __builtin_popcountll(format & times));
    take_words(in, members * (1 + __builtin_popcountll(format & ~(times | PERF_FORMAT_GROUP))));
}

static void skip_branches(struct bytes *in, uint64_t type)
{
    uint64_t count = take_word(in, true);

    take_word(in, type & PERF_SAMPLE_BRANCH_HW_INDEX);
    take_words(in, count * sizeof(struct perf_branch_entry) / sizeof count);
}

static void take_sample(struct bytes *in, const struct perf_event_attr *attr,
                        struct perf_record *record)
{
    uint64_t type = attr->sample_type;
    uint32_t raw_size = 0;

    take_word(in, type & PERF_SAMPLE_IDENTIFIER);
    record->ip = take_word(in, type & PERF_SAMPLE_IP);
    take_task_and_time(in, type, record);
    record->address = take_word(in, type & PERF_SAMPLE_ADDR);
    take_word(in, type & PERF_SAMPLE_ID);
    take_word(in, type & PERF_SAMPLE_STREAM_ID);
    take_word(in, type & PERF_SAMPLE_CPU);
    record->period = take_word(in, type & PERF_SAMPLE_PERIOD);
    if (type & PERF_SAMPLE_READ)
        skip_counts(in, attr->read_format);
    if ((record->depth = take_word(in, type & PERF_SAMPLE_CALLCHAIN)))
        record->chain = take_words(in, record->depth);
    if (type & PERF_SAMPLE_RAW) {
        take_native(in, &raw_size, sizeof raw_size);
        record->raw_size = raw_size;
        record->raw = take_bytes(in, raw_size).next;
    }
    if (type & PERF_SAMPLE_BRANCH_STACK)
        skip_branches(in, attr->branch_sample_type);
    if ((record->registers_abi = take_word(in, type & PERF_SAMPLE_REGS_USER)))
        record->registers = take_words(in, __builtin_popcountll(attr->sample_regs_user));

    uint64_t room = take_word(in, type & PERF_SAMPLE_STACK_USER);
    if (room) {
        record->stack = take_bytes(in, room).next;

        uint64_t copied = take_word(in, true);
        record->stack_size = MIN(copied, room);
    }
}

uint64_t perf_record_id(const struct perf_event_header *header)
{
    uint64_t id = 0;

    if (header->size >= sizeof *header + sizeof id)
        memcpy(&id,
               (const char *)header +
                   (header->type == PERF_RECORD_SAMPLE ? sizeof *header : header->size - sizeof id),
               sizeof id);
    return id;
}

bool perf_record_parse(const struct perf_event_header *header, const struct perf_event_attr *attr,
                       struct perf_record *record)
{
    struct bytes in = bytes_of(header, header->size);
    uint64_t fields = RECORD_ALWAYS | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU;
    size_t trailer = __builtin_popcountll(attr->sample_type & fields) * sizeof(uint64_t);

    *record = (struct perf_record){ .header = header };
    take_bytes(&in, sizeof *header);
    if (header->type == PERF_RECORD_SAMPLE) {
        take_sample(&in, attr, record);
    } else {
        take_bytes(&in, in.left - MIN(in.left, trailer));
        take_task_and_time(&in, attr->sample_type, record);
    }
    return !in.failed;
}
