#include "collectors/step/tracer.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/scan.h"
#include "collectors/step/decode.h"

enum {
    TRAP_FLAG = 0x100,
    CODE_SEGMENT_32 = 0x23,
    TRAP_MASK = 1 << (SIGTRAP - 1),
    SYSTEM_CALL_STOP = SIGTRAP | 0x80,
    /* The results with which the kernel marks a system call to be made again. */
    RESTART_FIRST = 512,
    RESTART_UNLESS_HANDLED = 514,
    RESTART_LAST = 516,
};

enum phase {
    PHASE_BEFORE_EXEC,
    PHASE_BETWEEN,  /* will stop before it runs another instruction */
    PHASE_STEPPING, /* has the trap flag set, or the trap on its way */
    PHASE_ENTERING, /* on its way into a system call */
    PHASE_RESTARTING,
    PHASE_CALLING,
};

struct thread {
    pid_t pid, tid;
    enum phase phase;
    bool leaving;
    bool loaded_flags; /* since then, the kernel may take the trap flag for the program's own */
    struct decoded next;
    bool knows_mask; /* if it blocks SIGTRAP, that is lifted for now */
    uint64_t mask;
};

/* The bare system call takes numbers, and returns what it peeks apart from its errors. */
static bool request(int what, pid_t tid, uintptr_t address, uintptr_t data)
{
    return syscall(SYS_ptrace, what, tid, address, data) == 0;
}

static struct step_event *emit(struct tracer *tracer, const struct thread *thread,
                               enum step_kind kind)
{
    ARRAY_PUSH(&tracer->events,
               (struct step_event){ .kind = kind, .pid = thread->pid, .tid = thread->tid });
    return &tracer->events.items[tracer->events.count - 1];
}

static void emit_name(struct tracer *tracer, const struct thread *thread)
{
    const char *comm = host_read(tracer->host, "/proc/%d/comm", thread->pid);

    if (comm && *comm)
        snprintf(emit(tracer, thread, STEP_NAME)->comm, LONGEST_COMM, "%.*s", (int)strlen(comm) - 1,
                 comm);
}

static void emit_instruction(struct tracer *tracer, const struct thread *thread)
{
    emit(tracer, thread, STEP_INSTRUCTION)->instruction = thread->next.instruction;
    tracer->steps_left--;
}

static struct thread *add_thread(struct tracer *tracer, pid_t tid, enum phase phase)
{
    const char *status = host_read(tracer->host, "/proc/%d/status", tid);
    struct thread *thread = NEW(struct thread);
    int64_t pid = tid;

    if (status)
        scan_keyed(status, "Tgid", &pid);
    *thread = (struct thread){ .pid = (pid_t)pid, .tid = tid, .phase = phase };
    map_put(&tracer->threads, KEY(tid, 0))->pointer = thread;
    emit_name(tracer, thread);
    return thread;
}

static void drop_thread(struct tracer *tracer, struct thread *thread)
{
    emit(tracer, thread, tracer->exact ? STEP_END_THREAD : STEP_END_BURST);
    map_remove(&tracer->threads, KEY(thread->tid, 0));
    free(thread);
}

/* A trap in a thread that blocks SIGTRAP would unblock it for good, and reset its handler. */
static void unblock_trap(struct thread *thread)
{
    if (thread->knows_mask)
        return;
    thread->knows_mask =
        request(PTRACE_GETSIGMASK, thread->tid, sizeof thread->mask, (uintptr_t)&thread->mask);

    uint64_t lifted = thread->mask & ~(uint64_t)TRAP_MASK;
    if (thread->knows_mask && lifted != thread->mask)
        request(PTRACE_SETSIGMASK, thread->tid, sizeof lifted, (uintptr_t)&lifted);
}

/* Undoes what stepping changed, before anything happens that could notice. */
static void restore(struct thread *thread)
{
    struct user_regs_struct registers;

    if (thread->knows_mask && thread->mask & TRAP_MASK)
        request(PTRACE_SETSIGMASK, thread->tid, sizeof thread->mask, (uintptr_t)&thread->mask);
    thread->knows_mask = false;
    if (thread->loaded_flags && request(PTRACE_GETREGS, thread->tid, 0, (uintptr_t)&registers)) {
        registers.eflags &= ~(uint64_t)TRAP_FLAG;
        request(PTRACE_SETREGS, thread->tid, 0, (uintptr_t)&registers);
    }
}

static void detach(struct tracer *tracer, struct thread *thread, int signal)
{
    restore(thread);
    /* If this fails the thread was killed, and its end is still to be reported. */
    if (request(PTRACE_DETACH, thread->tid, 0, signal))
        drop_thread(tracer, thread);
}

static void resume(struct thread *thread, enum phase phase)
{
    thread->phase = phase;
    request(phase == PHASE_STEPPING      ? PTRACE_SINGLESTEP
            : phase == PHASE_BEFORE_EXEC ? PTRACE_CONT
                                         : PTRACE_SYSCALL,
            thread->tid, 0, 0);
}

/*
 * Some calls, such as epoll_wait(), fail with EINTR when a tracer merely stops the thread. They are
 * made again instead, unless a signal handler runs. Returns whether a call is to be made again.
 */
static bool restart_call(const struct thread *thread, struct user_regs_struct *registers)
{
    if ((int64_t)registers->orig_rax < 0 || registers->cs == CODE_SEGMENT_32)
        return false;
    if (-registers->rax == EINTR && registers->orig_rax != SYS_close) {
        registers->rax = -RESTART_UNLESS_HANDLED;
        request(PTRACE_SETREGS, thread->tid, 0, (uintptr_t)registers);
    }
    return -registers->rax >= RESTART_FIRST && -registers->rax <= RESTART_LAST;
}

/* Code is read afresh for each step, as programs write and unmap it. Most needs one word. */
static void fetch(struct thread *thread, const struct user_regs_struct *registers)
{
    const uint64_t word = sizeof(uint64_t), page = UINT64_C(1) << PAGE_BITS;
    uint64_t code[3] = { 0 }, address = registers->rip;
    /* The next page may be unmapped, so no word straddles its start. */
    size_t skipped = page - address % page < 2 * word ? address % word : 0, count = 0;

    for (bool done = false; !done && count < COUNT_OF(code); count++) {
        bool read = request(PTRACE_PEEKTEXT, thread->tid, address - skipped + count * word,
                            (uintptr_t)&code[count]);

        done = decode((uint8_t *)code + skipped, read ? (count + 1) * word - skipped : 0, registers,
                      &thread->next) ||
               !read;
    }
}

static bool burst_is_over(const struct tracer *tracer)
{
    return !tracer->exact &&
           (tracer->steps_left <= 0 || clock_read(CLOCK_MONOTONIC) >= tracer->burst_end);
}

/* Sets a thread that is stopped between two instructions going on the next. */
static void advance(struct tracer *tracer, struct thread *thread,
                    struct user_regs_struct *registers)
{
    bool foreign = registers->cs == CODE_SEGMENT_32;
    bool restarts = restart_call(thread, registers);

    tracer->totals.obstacles[OBSTACLE_32_BIT] += foreign;
    if (foreign || thread->leaving || burst_is_over(tracer) || (restarts && !tracer->exact)) {
        detach(tracer, thread, 0);
        return;
    }
    if (restarts) {
        resume(thread, PHASE_RESTARTING);
        return;
    }
    fetch(thread, registers);
    if (thread->next.hazard != HAZARD_NONE && !tracer->exact) {
        emit_instruction(tracer, thread);
        detach(tracer, thread, 0);
    } else if (thread->next.hazard == HAZARD_SYSTEM_CALL) {
        restore(thread);
        resume(thread, PHASE_ENTERING);
    } else {
        unblock_trap(thread);
        thread->loaded_flags |= thread->next.hazard == HAZARD_LOADS_FLAGS;
        resume(thread, PHASE_STEPPING);
    }
}

static void advance_from_stop(struct tracer *tracer, struct thread *thread)
{
    struct user_regs_struct registers;

    if (request(PTRACE_GETREGS, thread->tid, 0, (uintptr_t)&registers))
        advance(tracer, thread, &registers);
}

/* The interrupt stops the thread again once the signal has had its effect, and before it runs. */
static void deliver(struct tracer *tracer, struct thread *thread, int signal)
{
    if (thread->leaving || !tracer->exact) {
        struct user_regs_struct registers;

        /* Only under a tracer does an ignored signal interrupt a call. */
        if (request(PTRACE_GETREGS, thread->tid, 0, (uintptr_t)&registers))
            restart_call(thread, &registers);
        detach(tracer, thread, signal);
        return;
    }
    if (thread->phase != PHASE_BEFORE_EXEC) {
        restore(thread);
        thread->phase = PHASE_BETWEEN;
        request(PTRACE_INTERRUPT, thread->tid, 0, 0);
    }
    request(PTRACE_CONT, thread->tid, 0, signal);
}

static bool is_step_trap(const struct thread *thread)
{
    siginfo_t details;

    return request(PTRACE_GETSIGINFO, thread->tid, 0, (uintptr_t)&details) &&
           details.si_code == TRAP_TRACE;
}

static void clear_saved_flag(const struct thread *thread, uint64_t address)
{
    uint64_t flags;

    if (request(PTRACE_PEEKDATA, thread->tid, address, (uintptr_t)&flags))
        request(PTRACE_POKEDATA, thread->tid, address, flags & ~(uint64_t)TRAP_FLAG);
}

static void finish_step(struct tracer *tracer, struct thread *thread)
{
    struct instruction *instruction = &thread->next.instruction;
    struct user_regs_struct registers;

    if (!request(PTRACE_GETREGS, thread->tid, 0, (uintptr_t)&registers))
        return;

    /* A SIGTRAP sent from outside finds the thread where it was, so mostly there is no doubt. */
    bool moved = registers.rip != instruction->address;
    bool ours = (moved && thread->next.hazard != HAZARD_TRAP) || is_step_trap(thread);
    if (instruction->branch && registers.rip != instruction->address + instruction->length)
        instruction->branch = BRANCH_TAKEN;
    if (ours || moved)
        emit_instruction(tracer, thread);
    if (ours && thread->next.hazard == HAZARD_SAVES_FLAGS)
        clear_saved_flag(thread, registers.rsp);
    if (ours)
        advance(tracer, thread, &registers);
    else
        deliver(tracer, thread, SIGTRAP);
}

static void pass_system_call(struct tracer *tracer, struct thread *thread)
{
    if (thread->phase == PHASE_CALLING) {
        advance_from_stop(tracer, thread);
        return;
    }
    if (thread->phase == PHASE_ENTERING)
        emit_instruction(tracer, thread);
    if (thread->leaving)
        detach(tracer, thread, 0);
    else
        resume(thread, PHASE_CALLING);
}

/* Our own interrupt, a new thread's first stop, or the start or end of a job-control stop. */
static void pass_stop(struct tracer *tracer, struct thread *thread, int signal)
{
    bool stopped = signal != SIGTRAP, stays = tracer->exact && !thread->leaving;

    thread->leaving |= stopped && !stays;
    if (stopped && stays)
        request(PTRACE_LISTEN, thread->tid, 0, 0);
    else if (thread->phase == PHASE_STEPPING) /* its trap may be queued, and has to be taken */
        resume(thread, PHASE_STEPPING);
    else if (stopped)
        detach(tracer, thread, 0);
    else if (thread->phase == PHASE_BEFORE_EXEC && stays)
        resume(thread, PHASE_BEFORE_EXEC);
    else
        advance_from_stop(tracer, thread);
}

/* A thread that execs takes over the id of its process's first. */
static void pass_exec(struct tracer *tracer, struct thread *thread)
{
    unsigned long former = thread->tid;

    request(PTRACE_GETEVENTMSG, thread->tid, 0, (uintptr_t)&former);
    if ((pid_t)former != thread->tid && tracer_holds(tracer, (pid_t)former))
        drop_thread(tracer, map_get(&tracer->threads, KEY(former, 0)));
    thread->knows_mask = false;
    emit(tracer, thread, STEP_END_THREAD);
    emit_name(tracer, thread);
    resume(thread, PHASE_CALLING);
}

static void pass_exit(struct tracer *tracer, struct thread *thread)
{
    if (tracer->exact && thread->tid == thread->pid)
        emit(tracer, thread, STEP_END_PROCESS);
    drop_thread(tracer, thread);
}

void tracer_handle(struct tracer *tracer, pid_t tid, int status)
{
    struct thread *thread = map_get(&tracer->threads, KEY(tid, 0));
    int signal = WSTOPSIG(status), event = status >> 16;

    if (!WIFSTOPPED(status)) {
        if (thread)
            pass_exit(tracer, thread);
        return;
    }
    if (!thread)
        thread = add_thread(tracer, tid, PHASE_BETWEEN);
    thread->leaving |= tracer->released;
    if (event == PTRACE_EVENT_STOP)
        pass_stop(tracer, thread, signal);
    else if (event == PTRACE_EVENT_EXEC)
        pass_exec(tracer, thread);
    else if (event) /* a fork, whose child reports by itself */
        resume(thread, PHASE_CALLING);
    else if (signal == SYSTEM_CALL_STOP)
        pass_system_call(tracer, thread);
    else if (signal == SIGTRAP && thread->phase == PHASE_STEPPING)
        finish_step(tracer, thread);
    else
        deliver(tracer, thread, signal);
}

int tracer_follow(struct tracer *tracer, pid_t pid)
{
    if (!request(PTRACE_SEIZE, pid, 0,
                 PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEEXEC | PTRACE_O_TRACEFORK |
                     PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE))
        return errno;
    add_thread(tracer, pid, PHASE_BEFORE_EXEC);
    return 0;
}

int tracer_begin_burst(struct tracer *tracer, pid_t tid)
{
    if (!request(PTRACE_SEIZE, tid, 0, 0))
        return errno;
    request(PTRACE_INTERRUPT, tid, 0, 0);
    add_thread(tracer, tid, PHASE_BETWEEN);
    return 0;
}

bool tracer_holds(const struct tracer *tracer, pid_t tid)
{
    return map_find(&tracer->threads, KEY(tid, 0));
}

void tracer_release(struct tracer *tracer)
{
    tracer->released = true;
    /* This wakes those that job control stopped mid-step. Sleepers are safe, and left asleep. */
    MAP_EACH(entry, &tracer->threads) {
        struct thread *thread = entry->pointer;

        if (thread->phase == PHASE_STEPPING)
            request(PTRACE_INTERRUPT, thread->tid, 0, 0);
    }
}

bool tracer_is_stepping(const struct tracer *tracer)
{
    MAP_EACH(entry, &tracer->threads)
        if (((struct thread *)entry->pointer)->phase == PHASE_STEPPING)
            return true;
    return false;
}
