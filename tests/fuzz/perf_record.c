/* A perf record of any sample_type: the first word picks the fields, and the rest is the record. */
#include <string.h>

#include "base/map.h"
#include "base/memory.h"
#include "collectors/perf/record.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct perf_event_attr attr = { 0 };
    struct perf_record record;
    uint32_t choices[2];

    if (size < sizeof choices + sizeof *record.header || size > UINT16_MAX)
        return 0;
    memcpy(choices, data, sizeof choices);
    attr.sample_type = RECORD_ALWAYS | (choices[0] & RECORD_OPTIONAL);
    attr.sample_regs_user = choices[1];
    size -= sizeof choices;

    struct perf_event_header *header = memcpy(allocate(size, 1), data + sizeof choices, size);
    header->size = (uint16_t)size;
    perf_record_id(header);
    /* Hashing reads every byte that the record claims to have. */
    if (perf_record_parse(header, &attr, &record)) {
        hash_bytes(0, record.depth ? (const void *)record.chain : "",
                   record.depth * sizeof *record.chain);
        hash_bytes(0, record.raw_size ? record.raw : "", record.raw_size);
        hash_bytes(0, record.stack_size ? record.stack : "", record.stack_size);
    }
    free(header);
    return 0;
}
