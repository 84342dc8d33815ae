#include "cli/run.h"

#include <errno.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"

enum { EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127, EXIT_SIGNALLED = 128 };

#define TIME_TO_END (2 * SECOND)

/* Other threads may exist, so this calls only what is safe after a fork. */
static _Noreturn void become_command(const struct options *options, int gate)
{
    sigset_t none;
    int cause;

    sigemptyset(&none);
    signal(SIGPIPE, SIG_DFL);
    signal(SIGXFSZ, SIG_DFL);
    sigprocmask(SIG_SETMASK, &none, NULL);
    setrlimit(RLIMIT_NOFILE, &options->descriptor_limit);
    if (read(gate, &cause, 1) == 1) {
        execvp(options->command[0], options->command);
        cause = errno;
        send(gate, &cause, sizeof cause, MSG_NOSIGNAL);
    }
    _exit(EXIT_NOT_FOUND);
}

static bool fork_command(struct run *run, run_hook *hook, void *context, struct error *error)
{
    int gate[2];

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, gate) != 0)
        return fail_system(error, errno, "cannot create a socket pair");

    pid_t child = fork();
    int cause = errno;
    if (child == 0) {
        close(gate[0]);
        if (hook)
            hook(context, gate[1]);
        become_command(run->options, gate[1]);
    }
    close(gate[1]);
    run->gate = gate[0];
    run->command = MAX(child, 0);
    return child > 0 || fail_system(error, cause, "cannot fork");
}

bool run_prepare(struct run *run, struct options *options, struct error *error)
{
    return run_prepare_with(run, options, NULL, NULL, error);
}

bool run_prepare_with(struct run *run, struct options *options, run_hook *hook, void *context,
                      struct error *error)
{
    static const int unless_ignored[] = { SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU };
    sigset_t signals;
    struct sigaction action;

    *run = (struct run){ .options = options, .gate = -1, .deadline = NEVER };
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGCHLD);
    /* Under nohup(1), for one, a hang-up is to be ignored. */
    for (size_t i = 0; i < COUNT_OF(unless_ignored); i++)
        if (sigaction(unless_ignored[i], NULL, &action) != 0 || action.sa_handler != SIG_IGN)
            sigaddset(&signals, unless_ignored[i]);
    signal(SIGCHLD, SIG_DFL);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    run->signals = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
    if (run->signals < 0)
        return fail_system(error, errno, "cannot create a signalfd");
    return !options->command || fork_command(run, hook, context, error);
}

void run_watch_pids(struct run *run)
{
    if (run->options->command || run->options->scope.tids.count)
        return;
    ARRAY_EACH(pid, &run->options->scope.pids) {
        int pidfd = (int)syscall(SYS_pidfd_open, *pid, 0);

        if (pidfd >= 0)
            ARRAY_PUSH(&run->watched, pidfd);
    }
}

bool run_start(struct run *run, struct error *error)
{
    int cause;

    run->started = clock_read(CLOCK_MONOTONIC);
    if (run->options->time)
        run->deadline = run->started + run->options->time;
    if (run->gate < 0)
        return true;
    send(run->gate, "", 1, MSG_NOSIGNAL);

    /* A successful exec closes the other end. */
    bool failed = read(run->gate, &cause, sizeof cause) == sizeof cause;
    close(run->gate);
    run->gate = -1;
    if (!failed)
        return true;
    run->options->status = cause == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
    return fail_system(error, cause, "cannot run %s", run->options->command[0]);
}

static void take_signals(struct run *run)
{
    struct signalfd_siginfo arrived;
    int status;

    while (read(run->signals, &arrived, sizeof arrived) == sizeof arrived) {
        if (arrived.ssi_signo == SIGUSR1 && run->on_user_signal)
            run->on_user_signal(run->context, (pid_t)arrived.ssi_pid);
        else
            run->interrupted |= arrived.ssi_signo != SIGCHLD;
    }
    run->over |= run->interrupted;
    if (run->command && waitpid(run->command, &status, WNOHANG) == run->command &&
        (WIFEXITED(status) || WIFSIGNALED(status))) {
        run->options->status =
            WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_SIGNALLED + WTERMSIG(status);
        run->command = 0;
        run->over = true;
    }
}

/* The run lasts until all the watched processes are gone, so waiting for one at a time will do. */
static void drop_watched(struct run *run)
{
    close(run->watched.items[--run->watched.count]);
    run->over |= run->watched.count == 0;
}

bool run_wait(struct run *run, struct pollfd *descriptors, size_t count, int64_t until)
{
    struct pollfd *all = allocate(count + 2, sizeof *all), *own = all + count;
    int64_t end = MIN(until, run->deadline), now = clock_read(CLOCK_MONOTONIC);
    struct timespec timeout = clock_timespec(run->over ? 0 : MAX(end - now, 0));

    for (size_t i = 0; i < count; i++)
        all[i] = (struct pollfd){ descriptors[i].fd, descriptors[i].events, 0 };
    own[0] = (struct pollfd){ run->signals, POLLIN, 0 };
    own[1] = (struct pollfd){ run->watched.count ? run->watched.items[run->watched.count - 1] : -1,
                              POLLIN, 0 };
    ppoll(all, count + 2, end == NEVER && !run->over ? NULL : &timeout, NULL);
    for (size_t i = 0; i < count; i++)
        descriptors[i].revents = all[i].revents;
    if (own[0].revents)
        take_signals(run);
    if (own[1].revents)
        drop_watched(run);
    free(all);
    run->over |= clock_read(CLOCK_MONOTONIC) >= run->deadline;
    return !run->over;
}

static void end_command(struct run *run)
{
    int64_t deadline = clock_read(CLOCK_MONOTONIC) + TIME_TO_END;
    int status = run->options->status;

    kill(run->command, SIGTERM);
    while (run->command && clock_read(CLOCK_MONOTONIC) < deadline) {
        poll(&(struct pollfd){ run->signals, POLLIN, 0 }, 1, TIME_TO_END / MILLISECOND / 10);
        take_signals(run);
    }
    if (run->command) {
        kill(run->command, SIGKILL);
        waitpid(run->command, NULL, 0);
    }
    run->options->status = status;
}

void run_finish(struct run *run)
{
    if (run->gate >= 0)
        close(run->gate);
    if (run->command)
        end_command(run);
    ARRAY_EACH(pidfd, &run->watched)
        close(*pidfd);
    ARRAY_FREE(&run->watched);
    if (run->signals >= 0)
        close(run->signals);
}
