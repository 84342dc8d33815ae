/* A system call's arguments and result as text. What is appended still has to be made safe. */
#pragma once

#include "analysis/syscall_table.h"
#include "base/buffer.h"

struct call {
    unsigned slot;
    int64_t entered;
    uint64_t arguments[CALL_ARGUMENTS];
};

/* What an argument refers to, which only the kernel or the traced process can tell. */
enum referent { REFERS_TO_NOTHING, REFERS_TO_STRING, REFERS_TO_FILE };

/* The strings and file names behind a call's arguments; NULL where unknown. */
struct call_texts {
    char *texts[CALL_ARGUMENTS];
    bool late; /* they were read after the call, so they may have changed */
};

void call_texts_clear(struct call_texts *texts);

enum referent syscall_referent(const struct syscall *syscall, unsigned argument);
void syscall_format_arguments(struct buffer *out, const struct syscall *syscall,
                              const struct call *call, const struct call_texts *texts);
/* "3", "0x7f00" or "-1 ENOENT". */
void syscall_format_result(struct buffer *out, const struct syscall *syscall, int64_t result);

enum { LARGEST_ERRNO = 4095 };

static inline bool syscall_failed(int64_t result)
{
    return result < 0 && result >= -LARGEST_ERRNO;
}

/* Appends the name of the errno in a failed call's result. */
void syscall_format_error(struct buffer *out, int64_t result);
