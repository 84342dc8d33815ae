#include "collectors/step/helper.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "collectors/step/candidates.h"

#define TICK (100 * MILLISECOND)
#define TIME_TO_END SECOND
#define SHORTEST_PAUSE (2 * MILLISECOND)
#define SHORTEST_BURST (2 * MILLISECOND)
#define LONGEST_BURST (50 * MILLISECOND)
/* The rest of the duty pays for what cannot be timed: cold caches, and waking up again. */
#define USABLE_DUTY 0.75

#define ACCESS_REMEDY \
    "run hptop as root or with CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH, and see " \
    "kernel.yama.ptrace_scope"

enum { EXIT_SIGNALLED = 128 };

struct helper {
    const struct step_plan *plan;
    struct tracer tracer;
    int socket, signals;
    pid_t command;
    int status;
    bool over;
    int64_t kill_at;    /* when a command that was asked to end has had its time */
    struct map sampled; /* the processes whose end is still to be reported */
};

static void wake_up(int signal UNUSED)
{
}

/* The tick only breaks into waitpid(), which is the quickest way to wait for a step. */
static void take_over_signals(struct helper *helper)
{
    struct timeval tick = { .tv_usec = TICK / MICROSECOND };
    sigset_t signals;

    sigaction(SIGALRM, &(struct sigaction){ .sa_handler = wake_up }, NULL);
    sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = SIG_DFL, .sa_flags = SA_NOCLDSTOP },
              NULL);
    sigfillset(&signals);
    sigdelset(&signals, SIGALRM);
    sigprocmask(SIG_SETMASK, &signals, NULL);
    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGCHLD);
    helper->signals = signalfd(-1, &signals, SFD_NONBLOCK);
    setitimer(ITIMER_REAL, &(struct itimerval){ tick, tick }, NULL);
}

/* Handles one stop or exit. False if none came. */
static bool reap(struct helper *helper, int flags)
{
    int status;
    pid_t tid = waitpid(-1, &status, __WALL | flags);

    if (tid <= 0)
        return false;
    tracer_handle(&helper->tracer, tid, status);
    if (tid == helper->command && !WIFSTOPPED(status)) {
        helper->status =
            WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_SIGNALLED + WTERMSIG(status);
        helper->command = 0;
        helper->over = true;
    }
    return true;
}

/* Waits at most that long for hptop to go, or for a signal. */
static void listen_for(struct helper *helper, int64_t time)
{
    struct pollfd descriptors[] = { { helper->socket, POLLIN, 0 }, { helper->signals, POLLIN, 0 } };
    struct timespec timeout = clock_timespec(MAX(time, 0));
    struct signalfd_siginfo arrived;

    if (ppoll(descriptors, COUNT_OF(descriptors), &timeout, NULL) <= 0)
        return;
    helper->over |= descriptors[0].revents != 0;
    while (read(helper->signals, &arrived, sizeof arrived) == sizeof arrived) {
        if (arrived.ssi_signo != SIGTERM)
            continue;
        helper->over = true;
        helper->kill_at = clock_read(CLOCK_MONOTONIC) + TIME_TO_END;
        if (helper->command)
            kill(helper->command, SIGTERM);
    }
}

static void flush(struct helper *helper)
{
    const struct step_event *events = helper->tracer.events.items;

    for (size_t sent = 0, count = helper->tracer.events.count; sent < count;
         sent += EVENTS_PER_PACKET)
        stream_send(helper->socket, PACKET_EVENTS, events + sent,
                    MIN(count - sent, EVENTS_PER_PACKET) * sizeof *events);
    helper->tracer.events.count = 0;
}

static void step_everything(struct helper *helper)
{
    while (!helper->over) {
        if (reap(helper, 0) && helper->tracer.events.count < EVENTS_PER_PACKET)
            continue;
        flush(helper);
        listen_for(helper, 0);
    }
}

static void pause_until(struct helper *helper, int64_t end)
{
    while (!helper->over && clock_read(CLOCK_MONOTONIC) < end) {
        listen_for(helper, end - clock_read(CLOCK_MONOTONIC));
        while (reap(helper, WNOHANG))
            continue;
    }
}

/* A process can only be analysed to its end, and its memory given back, once it is known gone. */
static void report_exits(struct helper *helper)
{
    pid_list gone = { 0 };

    ARRAY_EACH(event, &helper->tracer.events)
        if (event->kind == STEP_NAME)
            map_put(&helper->sampled, KEY(event->pid, 0));
    MAP_EACH(entry, &helper->sampled)
        if (!host_has(helper->tracer.host, "/proc/%d", (int)entry->key.id))
            ARRAY_PUSH(&gone, (pid_t)entry->key.id);
    ARRAY_EACH(pid, &gone) {
        ARRAY_PUSH(&helper->tracer.events,
                   (struct step_event){ .kind = STEP_END_PROCESS, .pid = *pid });
        map_remove(&helper->sampled, KEY(*pid, 0));
    }
    ARRAY_FREE(&gone);
}

/* Returns how long the thread was held. Nothing is sent meanwhile, as that could block. */
static int64_t run_burst(struct helper *helper, pid_t tid, int64_t allowance)
{
    struct tracer *tracer = &helper->tracer;
    int64_t start = clock_read(CLOCK_MONOTONIC);

    tracer->steps_left = helper->plan->burst;
    tracer->burst_end = start + allowance;
    tracer->totals.obstacles[OBSTACLE_REFUSED] += tracer_begin_burst(tracer, tid) == EPERM;
    /* A thread that is slow to stop, in a long system call or frozen, is let go when it does. */
    while (tracer_holds(tracer, tid) &&
           (reap(helper, 0) || clock_read(CLOCK_MONOTONIC) < tracer->burst_end + SECOND))
        continue;

    int64_t held = clock_read(CLOCK_MONOTONIC) - start;
    tracer->totals.bursts += tracer->steps_left < helper->plan->burst;
    tracer->totals.held += held;
    report_exits(helper);
    flush(helper);
    return held;
}

/* Time to hold a thread is earned before it is spent, so the duty holds however short the run. */
static void sample(struct helper *helper)
{
    struct candidates candidates = { .target = helper->plan->target };
    double rate = helper->plan->duty * USABLE_DUTY;
    int64_t paid_until = clock_read(CLOCK_MONOTONIC), cost = SHORTEST_BURST, earliest = 0;

    candidates.seed[1] = (unsigned short)paid_until;
    while (!helper->over) {
        double jitter = 1 + erand48(candidates.seed);
        int64_t due = paid_until + (int64_t)((double)cost * jitter / rate);

        pause_until(helper, MAX(due, earliest));

        int64_t now = clock_read(CLOCK_MONOTONIC);
        pid_t tid = helper->over ? 0 : candidates_choose(&candidates, &helper->tracer);
        /* Looking for a thread keeps to the duty too, however many there are. */
        earliest = now + (int64_t)((double)(clock_read(CLOCK_MONOTONIC) - now) / rate +
                                   SHORTEST_PAUSE * jitter);
        if (!tid)
            continue;
        /* Idle time cannot be saved up for a salvo of bursts. */
        paid_until = MAX(paid_until, now - (int64_t)(2 * (double)cost / rate));

        int64_t held = run_burst(helper, tid, (int64_t)((double)(now - paid_until) * rate));
        paid_until += (int64_t)((double)held / rate);
        cost = CLAMP(held, SHORTEST_BURST, LONGEST_BURST);
    }
    ARRAY_FREE(&candidates.threads);
}

static void let_go(struct helper *helper, int64_t start)
{
    struct step_totals *totals = &helper->tracer.totals;

    tracer_release(&helper->tracer);
    while (tracer_is_stepping(&helper->tracer) && (reap(helper, 0) || errno == EINTR))
        continue;
    while (reap(helper, WNOHANG))
        continue;
    flush(helper);
    totals->elapsed = clock_read(CLOCK_MONOTONIC) - start;
    stream_send(helper->socket, PACKET_DONE, totals, sizeof *totals);
    close(helper->socket);
    helper->socket = -1;
}

static void outlive_command(struct helper *helper)
{
    while (helper->command) {
        listen_for(helper, 0);
        if (helper->kill_at && clock_read(CLOCK_MONOTONIC) >= helper->kill_at)
            kill(helper->command, SIGKILL);
        reap(helper, 0);
        helper->tracer.events.count = 0;
    }
}

void helper_run(const struct step_plan *plan, int socket, pid_t command)
{
    struct helper helper = { .plan = plan,
                             .tracer = { .host = plan->target->host, .exact = plan->exact },
                             .socket = socket,
                             .command = command };
    int64_t start = clock_read(CLOCK_MONOTONIC);
    struct error error;

    take_over_signals(&helper);
    setpgid(0, 0);
    prctl(PR_SET_NAME, "mica-stepper");
    /* Orphans stay its descendants, which is how they are found, and what Yama asks for. */
    prctl(PR_SET_CHILD_SUBREAPER, 1);

    int cause = plan->exact ? tracer_follow(&helper.tracer, command) : 0;
    if (cause) {
        fail_system(&error, cause, "cannot trace the command");
        fail_remedy(&error, ACCESS_REMEDY);
        stream_send(socket, PACKET_FAILURE, &error, sizeof error);
    } else if (stream_send(socket, PACKET_READY, NULL, 0)) {
        (plan->exact ? step_everything : sample)(&helper);
    }
    let_go(&helper, start);
    outlive_command(&helper);
    _exit(helper.status);
}

bool helper_check_access(const struct target *target, struct error *error)
{
    pid_list processes = { 0 };
    size_t denied = 0;

    target_list_processes(target, &processes);
    /* Opening this takes the same right as attaching, and disturbs nothing. */
    ARRAY_EACH(pid, &processes) {
        int memory = host_open_path(target->host, O_RDONLY, "/proc/%d/mem", *pid);

        if (memory >= 0)
            close(memory);
        denied += memory == -EACCES || memory == -EPERM;
    }

    bool good = !denied || denied < processes.count ||
                fail(error, "not allowed to trace process %d; " ACCESS_REMEDY, processes.items[0]);
    ARRAY_FREE(&processes);
    return good;
}
