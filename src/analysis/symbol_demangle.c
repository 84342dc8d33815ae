#include "analysis/symbol_demangle.h"

#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/text.h"

enum { LONGEST_SYMBOL = 4096, MOST_FAILURES = 8 };
/* CPU time. A real name takes some microseconds. */
enum { MICROSECONDS_PER_NAME = 100000, SECONDS_PER_CHILD = 2 };

static size_t length_without_parameters(const char *name)
{
    const char *end = strrchr(name, ')');
    int depth = 0;

    /* In "(anonymous namespace)::name", the last parenthesis closes no parameters. */
    if (!end || strchr(end, ':'))
        return strlen(name);
    for (; end > name; end--) {
        depth += (*end == ')') - (*end == '(');
        if (!depth)
            return end - name;
    }
    return strlen(name);
}

/* The parent's descriptors stay with the parent, and its memory out of any core dump. */
static void confine(int socket)
{
    sigset_t timer;

    dup2(socket, STDIN_FILENO);
    syscall(SYS_close_range, STDIN_FILENO + 1, ~0U, 0);
    prctl(PR_SET_DUMPABLE, 0);
    setrlimit(RLIMIT_CPU, &(struct rlimit){ SECONDS_PER_CHILD, SECONDS_PER_CHILD });
    signal(SIGPROF, SIG_DFL);
    sigemptyset(&timer);
    sigaddset(&timer, SIGPROF);
    sigprocmask(SIG_UNBLOCK, &timer, NULL);
}

/* Answers each symbol with its name, or else with itself. */
static void serve(const struct demangler *demangler)
{
    const struct itimerval limit = { .it_value.tv_usec = MICROSECONDS_PER_NAME };
    char symbol[LONGEST_SYMBOL + 1];
    int status;

    for (ssize_t length; (length = recv(STDIN_FILENO, symbol, LONGEST_SYMBOL, 0)) > 0;) {
        symbol[length] = '\0';
        setitimer(ITIMER_PROF, &limit, NULL);

        char *name = demangler->demangle(symbol, NULL, NULL, &status);
        size_t kept = name ? length_without_parameters(name) : 0;
        send(STDIN_FILENO, kept ? name : symbol, kept ? MIN(kept, LONGEST_SYMBOL) : (size_t)length,
             MSG_NOSIGNAL);
        free(name);
    }
}

static bool start_child(struct demangler *demangler)
{
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return false;

    pid_t child = fork();
    if (child == 0) {
        close(ends[0]);
        confine(ends[1]);
        serve(demangler);
        _exit(EXIT_SUCCESS);
    }
    close(ends[1]);
    if (child < 0) {
        close(ends[0]);
        return false;
    }
    demangler->child = child;
    demangler->socket = ends[0];
    return true;
}

static void end_child(struct demangler *demangler)
{
    if (!demangler->child)
        return;
    shutdown(demangler->socket, SHUT_RDWR);
    close(demangler->socket);
    waitpid(demangler->child, NULL, 0);
    demangler->child = 0;
}

/* Returns the length of the name in `room`, or 0. */
static size_t ask_child(struct demangler *demangler, const char *symbol, size_t length,
                        char room[LONGEST_SYMBOL])
{
    ssize_t got = 0;

    if (!demangler->looked) {
        void *library = dlopen("libstdc++.so.6", RTLD_LAZY);

        demangler->demangle = library ? dlsym(library, "__cxa_demangle") : NULL;
        demangler->looked = true;
    }
    if (!demangler->demangle || demangler->failures == MOST_FAILURES)
        return 0;
    if ((demangler->child || start_child(demangler)) &&
        send(demangler->socket, symbol, length, MSG_NOSIGNAL) > 0)
        got = TEMP_FAILURE_RETRY(recv(demangler->socket, room, LONGEST_SYMBOL, 0));
    if (got > 0)
        return got;
    end_child(demangler);
    demangler->failures++;
    return 0;
}

const char *demangle(struct demangler *demangler, const char *symbol)
{
    size_t length = MIN(strcspn(symbol, "@"), LONGEST_SYMBOL);
    struct map_entry *known = map_put(&demangler->names, key_of_bytes(symbol, length));
    char room[LONGEST_SYMBOL];

    if (known->pointer)
        return known->pointer;

    size_t got = text_starts_with(symbol, "_Z") ? ask_child(demangler, symbol, length, room) : 0;
    return known->pointer =
               (void *)pool_intern(&demangler->texts, got ? room : symbol, got ? got : length);
}

void demangler_free(struct demangler *demangler)
{
    end_child(demangler);
    map_free(&demangler->names);
    pool_free(&demangler->texts);
}
