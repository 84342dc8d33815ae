/*
 * crowd PROCESSES THREADS ACTIVE_PERCENT TICKING SECONDS: a population to time monitors on.
 *
 * In each active process, TICKING threads wake four times a second; all the others sleep. Prints
 * "ready" once every thread exists. The crowds that the benchmarks name are:
 *
 *   standard    1000 10 5 10     most processes are idle
 *   scattered   1000 10 100 1    one thread ticks in every process, as in JVM and Go services
 *   busy        1000 10 100 10   every thread ticks
 */
#include <err.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

enum { TICK_MICROSECONDS = 250000, STACK_SIZE = 128 << 10 };

static void *live(void *ticks)
{
    for (;;) {
        if (ticks)
            usleep(TICK_MICROSECONDS);
        else
            pause();
    }
    return NULL;
}

/* The main thread ticks only if all do. */
static void be_member(int threads, int ticking, int ready)
{
    pthread_attr_t attributes;
    pthread_t thread;

    prctl(PR_SET_PDEATHSIG, SIGKILL);
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    for (int i = 1; i < threads; i++)
        if (pthread_create(&thread, &attributes, live, i <= ticking ? "" : NULL) != 0)
            errx(1, "cannot create a thread");
    if (write(ready, "", 1) != 1)
        err(1, "write");
    close(ready);
    live(ticking >= threads ? "" : NULL);
}

int main(int argc, char **argv)
{
    enum { PROCESSES = 1, THREADS, ACTIVE_PERCENT, TICKING, SECONDS, WORDS };
    int number[WORDS], ready[2];
    char byte;

    if (argc != WORDS)
        errx(2, "usage: crowd PROCESSES THREADS ACTIVE_PERCENT TICKING SECONDS");
    for (int i = PROCESSES; i < WORDS; i++)
        number[i] = (int)strtol(argv[i], NULL, 10);
    if (pipe(ready) != 0)
        err(1, "pipe");
    for (int i = 0; i < number[PROCESSES]; i++) {
        pid_t child = fork();

        if (child < 0)
            err(1, "fork");
        if (child == 0)
            be_member(number[THREADS], i % 100 < number[ACTIVE_PERCENT] ? number[TICKING] : 0,
                      ready[1]);
    }
    close(ready[1]);
    for (int i = 0; i < number[PROCESSES]; i++)
        if (read(ready[0], &byte, 1) != 1)
            errx(1, "a process failed to start");
    puts("ready");
    fflush(stdout);
    sleep(number[SECONDS]);
    return 0;
}
