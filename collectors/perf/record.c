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

static void take_task_and_time(struct bytes *in, struct perf_record *record)
{
    take_native(in, &record->pid, sizeof record->pid);
    take_native(in, &record->tid, sizeof record->tid);
    take_native(in, &record->time, sizeof record->time);
}

static void take_sample(struct bytes *in, const struct perf_event_attr *attr,
                        struct perf_record *record)
{
    uint64_t type = attr->sample_type;
    uint32_t raw_size = 0;

    take_word(in, true);
    record->ip = take_word(in, type & PERF_SAMPLE_IP);
    take_task_and_time(in, record);
    record->address = take_word(in, type & PERF_SAMPLE_ADDR);
    take_word(in, type & PERF_SAMPLE_CPU);
    record->period = take_word(in, type & PERF_SAMPLE_PERIOD);
    if ((record->depth = take_word(in, type & PERF_SAMPLE_CALLCHAIN)))
        record->chain = take_words(in, record->depth);
    if (type & PERF_SAMPLE_RAW) {
        take_native(in, &raw_size, sizeof raw_size);
        record->raw_size = raw_size;
        record->raw = take_bytes(in, raw_size).next;
    }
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
    size_t trailer = (attr->sample_type & PERF_SAMPLE_CPU ? 4 : 3) * sizeof(uint64_t);

    *record = (struct perf_record){ .header = header };
    take_bytes(&in, sizeof *header);
    if (header->type == PERF_RECORD_SAMPLE) {
        take_sample(&in, attr, record);
    } else {
        take_bytes(&in, in.left - MIN(in.left, trailer));
        take_task_and_time(&in, record);
    }
    return !in.failed;
}
