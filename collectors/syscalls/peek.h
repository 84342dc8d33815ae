/* Looks at traced threads through /proc, for what their events do not carry. */
#pragma once

#include "analysis/syscall_log.h"
#include "base/host.h"

/* Leaves the name as it is if the thread is gone. */
void peek_comm(struct host *host, struct traced_thread *thread);

/*
 * The paths that descriptors were opened by. By the time that a call is printed, /proc often shows
 * the next file to have its number. Zeroed is empty.
 */
struct opened_files {
    struct map paths; /* by pid and descriptor */
};

/* Reads the strings and file names of thread->call, as they are now unless `opened` knows. */
void peek_texts(struct host *host, const struct syscall_table *table,
                const struct opened_files *opened, struct traced_thread *thread);
/* Learns from thread->call and its texts. It must be told of every close(2). */
void opened_files_follow(struct opened_files *opened, const struct syscall_table *table,
                         const struct traced_thread *thread, int64_t result);
void opened_files_free(struct opened_files *opened);

/* Logs the call that a thread has been blocked in since before the trace, if there is one. */
void peek_old_call(struct host *host, struct syscall_log *log, pid_t pid, pid_t tid, int64_t now);
