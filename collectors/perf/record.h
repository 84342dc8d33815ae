/* The parser of what the kernel writes to a perf ring. Results point into the bytes given. */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* The fields that every event of a ring has, and the ones that it may ask for. */
#define RECORD_ALWAYS (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME)
#define RECORD_OPTIONAL \
    (PERF_SAMPLE_IP | PERF_SAMPLE_ADDR | PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD | \
     PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_RAW | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER)

struct perf_record {
    const struct perf_event_header *header; /* the body of any type of record follows it */
    int event;                              /* as perf_rings_add() returned it */
    int cpu;
    pid_t pid, tid;
    int64_t time; /* on CLOCK_MONOTONIC */

    /* For PERF_RECORD_SAMPLE, as far as sample_type asks for them; otherwise zero. */
    uint64_t ip, address, period;
    const uint64_t *chain; /* with the kernel's context markers */
    size_t depth;
    const void *raw;
    size_t raw_size;
    uint64_t registers_abi;    /* PERF_SAMPLE_REGS_ABI_NONE in a kernel thread */
    const uint64_t *registers; /* one for each bit of sample_regs_user, lowest first */
    const void *stack;
    size_t stack_size; /* the bytes that the kernel could copy */
};

/* The id of the event that wrote a record of header->size bytes, or 0 if it is too short. */
uint64_t perf_record_id(const struct perf_event_header *header);
/* Fills in all but `event` and `cpu`. False if the record is shorter than `attr` says. */
bool perf_record_parse(const struct perf_event_header *header, const struct perf_event_attr *attr,
                       struct perf_record *record);
