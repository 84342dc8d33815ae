/*
 * Workloads that a monitor should complain of. Each prints "ready", and runs until killed.
 *
 *   trouble fork        starts children that end at once
 *   trouble hang        waits in D state, for a child of vfork that never ends
 *   trouble sweep MIB   writes to that much memory, page after page
 *   trouble convoy N    N threads named "worker" take turns at one lock, and sleep holding it
 */
#include <err.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MIB = 1 << 20, PAGE = 4096, STACK = 64 << 10, HOLD_MICROSECONDS = 20000 };

static void say_ready(void)
{
    puts("ready");
    fflush(stdout);
}

static int end(void *unused __attribute__((unused)))
{
    return 0;
}

static int outlast_nobody(void *unused __attribute__((unused)))
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    return pause();
}

static void run_child(int (*function)(void *))
{
    static _Alignas(16) char stack[STACK];

    if (clone(function, stack + STACK, CLONE_VM | CLONE_VFORK | SIGCHLD, NULL) < 0)
        err(1, "clone");
    wait(NULL);
}

static void sweep(size_t size)
{
    volatile char *memory = malloc(size);

    for (size_t offset = 0; memory; offset = (offset + PAGE) % size)
        memory[offset] = 1;
    err(1, "malloc");
}

__attribute__((noinline)) static void update_ledger(void)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

    pthread_mutex_lock(&lock);
    usleep(HOLD_MICROSECONDS);
    pthread_mutex_unlock(&lock);
}

static void *work(void *unused)
{
    prctl(PR_SET_NAME, "worker");
    for (;; usleep(HOLD_MICROSECONDS / 10))
        update_ledger();
    return unused;
}

int main(int argc, char **argv)
{
    const char *kind = argc > 1 ? argv[1] : "";
    long number = argc > 2 ? strtol(argv[2], NULL, 10) : 1;
    pthread_t thread;

    say_ready();
    while (strcmp(kind, "fork") == 0 || strcmp(kind, "hang") == 0)
        run_child(strcmp(kind, "fork") == 0 ? end : outlast_nobody);
    if (strcmp(kind, "sweep") == 0)
        sweep(number * MIB);
    if (strcmp(kind, "convoy") != 0)
        errx(2, "usage: trouble fork|hang|sweep MIB|convoy N");
    while (number--)
        if (pthread_create(&thread, NULL, work, NULL) != 0)
            errx(1, "cannot create a thread");
    return pause();
}
