/* perf_event_open(2), and what its refusals mean. Private to the library and to hptop. */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>

/* Where an event counts, in the terms of the system call. */
struct hptop_place {
    int pid; /* a thread, 0 for the caller, -1 for any task, or a cgroup's open folder */
    int cpu; /* or -1 for any */
    bool cgroup;
};

/* Returns a close-on-exec descriptor, or a negative errno. `leader` is -1 outside a group. */
int hptop_open_event(const struct perf_event_attr *attr, struct hptop_place place, int leader);

/* Writes the cause and the remedy of an open that failed with errno value `number`. */
void hptop_explain(const struct perf_event_attr *attr, struct hptop_place place, int number,
                   char *text, size_t size);

/* Reads a small file without its last newline. False, with errno set, if it cannot be read. */
bool hptop_read_text(char *text, size_t size, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
