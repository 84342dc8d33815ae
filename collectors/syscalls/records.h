/* From the records of the BPF ring and of perf to a log. Sizes and indexes in them are checked. */
#pragma once

#include "analysis/syscall_log.h"
#include "collectors/perf/record.h"
#include "collectors/syscalls/shared.h"

struct traced_thread *records_thread(struct syscall_log *log, const struct kernel_who *who,
                                     int64_t time);
/* Puts the thread into the call, if there is one. */
void records_take_call(struct traced_thread *thread, const struct kernel_call *call);
/* Adds a row of the BPF summary to a thread's tallies. */
void records_take_row(struct syscall_log *log, struct traced_thread *thread, unsigned slot,
                      const struct kernel_row *row, bool provisional);

/* Takes a record from the BPF ring. Returns it if it tells of an exit, and otherwise NULL. */
const struct record_exit *records_take_bpf(struct syscall_log *log, const void *data, size_t size);

/* Takes what perf says besides samples: names, forks, exits and losses. */
void records_take_news(struct syscall_log *log, const struct perf_record *record);
/* The process that a record of a fork or an exit is about, or 0 if it is about a thread. */
pid_t records_process(const struct perf_record *record);
