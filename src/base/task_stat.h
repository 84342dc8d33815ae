/* The parser of /proc/PID/stat. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Positions as in proc(5). */
enum stat_field {
    STAT_PPID = 4,
    STAT_MINOR_FAULTS = 10,
    STAT_MAJOR_FAULTS = 12,
    STAT_UTIME = 14,
    STAT_STIME = 15,
    STAT_THREADS = 20,
    STAT_START = 22,
    STAT_VIRTUAL = 23,
    STAT_RESIDENT = 24,
    STAT_START_CODE = 26,
    STAT_POLICY = 41,
    STAT_BLOCK_WAIT = 42,
    STAT_FIELDS = 52,
};

struct task_stat {
    char comm[64], state[2];
    int64_t fields[STAT_FIELDS]; /* field N is at N - 1, and 0 if the kernel left it out */
    size_t count;
};

/* False for NULL, and unless the text goes at least as far as the start time. */
bool task_stat_parse(const char *text, struct task_stat *stat);

static inline int64_t stat_field(const struct task_stat *stat, enum stat_field field)
{
    return stat->fields[field - 1];
}
