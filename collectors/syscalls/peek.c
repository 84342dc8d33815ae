#include "collectors/syscalls/peek.h"

#include <elf.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/scan.h"
#include "base/text.h"

enum { MOST_OPENED = 10000 };

void peek_comm(struct host *host, struct traced_thread *thread)
{
    const char *comm = host->own_pids && thread->tid > 0
                           ? host_read(host, "/proc/%d/task/%d/comm", thread->pid, thread->tid)
                           : NULL;

    thread->comm_sought = true;
    if (comm && *comm)
        thread_set_comm(thread, comm, strlen(comm) - 1);
}

/* The read is split at the page's end, as the next page may not be mapped. */
static char *read_string(const struct host *host, pid_t tid, uintptr_t address)
{
    char text[PATH_MAX];
    size_t first = MIN(host->page_size - address % host->page_size, sizeof text);
    char *remote = (char *)address;
    struct iovec parts[] = { { remote, first }, { remote + first, sizeof text - first } };
    ssize_t size = process_vm_readv(tid, &(struct iovec){ text, sizeof text }, 1, parts, 2, 0);

    return size > 0 && memchr(text, '\0', size) ? copy_text(text) : NULL;
}

void opened_files_free(struct opened_files *opened)
{
    map_free_pointers(&opened->paths);
}

static void remember(struct opened_files *opened, pid_t pid, int descriptor, const char *path)
{
    struct key key = KEY(pid, descriptor);

    free(map_get(&opened->paths, key));
    if (path)
        map_put(&opened->paths, key)->pointer = copy_text(path);
    else
        map_remove(&opened->paths, key);
}

void opened_files_follow(struct opened_files *opened, const struct syscall_table *table,
                         const struct traced_thread *thread, int64_t result)
{
    const struct syscall *syscall = &table->calls[thread->call.slot];
    const char *name = syscall->name;

    if (result < 0)
        return;
    /* Forgetting is always safe, since /proc is asked instead. */
    if (syscall->execs || strcmp(name, "close_range") == 0 || opened->paths.count >= MOST_OPENED)
        opened_files_free(opened);
    if (strcmp(name, "close") == 0)
        remember(opened, thread->pid, (int)thread->call.arguments[0], NULL);
    else if (strcmp(name, "openat") == 0 || strcmp(name, "openat2") == 0)
        remember(opened, thread->pid, (int)result, thread->texts.texts[1]);
    else if (strcmp(name, "open") == 0 || strcmp(name, "creat") == 0 ||
             text_starts_with(name, "dup"))
        remember(opened, thread->pid, (int)result, thread->texts.texts[0]);
}

static const char *name_file(struct host *host, const struct opened_files *opened,
                             const struct traced_thread *thread, int descriptor)
{
    const char *path =
        thread->in_call ? NULL : map_get(&opened->paths, KEY(thread->pid, descriptor));

    return path ? path : host_read_link(host, "/proc/%d/fd/%d", thread->tid, descriptor);
}

void peek_texts(struct host *host, const struct syscall_table *table,
                const struct opened_files *opened, struct traced_thread *thread)
{
    const struct syscall *syscall = &table->calls[thread->call.slot];

    call_texts_clear(&thread->texts);
    thread->texts.late = !thread->in_call;
    for (unsigned i = 0; host->own_pids && i < CALL_ARGUMENTS; i++) {
        enum referent referent = syscall_referent(syscall, i);
        uint64_t value = thread->call.arguments[i];

        if (referent == REFERS_TO_FILE && (int)value >= 0)
            replace_text(&thread->texts.texts[i], name_file(host, opened, thread, (int)value));
        /* After an exec, the address is one of another program's. */
        else if (referent == REFERS_TO_STRING && value && value <= INTPTR_MAX - PATH_MAX &&
                 !syscall->execs)
            thread->texts.texts[i] = read_string(host, thread->tid, value);
    }
}

static bool runs_narrow_program(const struct host *host, pid_t tid)
{
    unsigned char identity[EI_NIDENT];
    int program = host_open_path(host, O_RDONLY, "/proc/%d/exe", tid);
    bool narrow = program >= 0 && read(program, identity, sizeof identity) == sizeof identity &&
                  identity[EI_CLASS] == ELFCLASS32;

    if (program >= 0)
        close(program);
    return narrow && sizeof(long) > sizeof(int32_t);
}

void peek_old_call(struct host *host, struct syscall_log *log, pid_t pid, pid_t tid, int64_t now)
{
    const char *text =
        host->own_pids ? host_read(host, "/proc/%d/task/%d/syscall", pid, tid) : NULL;
    struct call call = { 0 };
    int64_t number;
    char *rest;

    if (!text || !scan_number(&text, &number) || number < 0)
        return;
    for (unsigned i = 0; i < CALL_ARGUMENTS; i++, text = rest)
        call.arguments[i] = strtoull(text, &rest, 16);
    /* A kernel thread has no stack pointer in user space. */
    if (!strtoull(text, NULL, 16))
        return;
    call.slot = syscall_slot(number, runs_narrow_program(host, tid));
    log_enter(threads_at(&log->threads, pid, tid, now), &call);
}
