/* The summary of a trace, as sheets: syscalls, probes, blocked and tracepoints. */
#pragma once

#include "analysis/syscall_log.h"
#include "model/sheet.h"

enum summary_grouping { BY_THREAD, BY_PROCESS, ALL_TOGETHER };

struct summary_style {
    enum summary_grouping grouping;
    bool headings; /* a sheet for each group, whose title says who it is; otherwise columns do */
};

/* `now` is the end of the calls that are still blocked. Without headings no sheet is left out. */
void summary_add_sheets(struct syscall_log *log, struct summary_style style, int64_t now,
                        sheet_list *sheets);

struct trace_losses {
    uint64_t events; /* that found a perf or ftrace buffer full */
    uint64_t lines;  /* that found the BPF ring full; their calls are counted */
    uint64_t calls;  /* that the BPF program had no room to count */
    const char *caveat;
};

/* The sheet "lost", with a row for each kind of which any were lost. */
void losses_add_sheet(const struct trace_losses *losses, sheet_list *sheets);
/* The same for people, with the remedies. */
void losses_add_notes(const struct trace_losses *losses, sheet_list *sheets);
