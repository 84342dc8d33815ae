/*
 * Workloads whose scheduling is known. Each does its work once, in threads with names, and exits.
 *
 *   waits pingpong ROUNDS  "ping" and "pong" hand a byte to and fro through pipes
 *   waits hop MOVES        "hopper" moves between the first two CPUs that it may use
 *   waits futex WAITS      "waiter" lets a futex wait of 10 ms time out
 *   waits hold MIB         "holder" touches twice that much memory and frees half; then it is
 *                          "ready", and sleeps until killed
 */
#include <err.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

struct table {
    int serve[2], answer[2];
    long rounds;
};

static void *pong(void *argument)
{
    const struct table *table = argument;
    char ball;

    prctl(PR_SET_NAME, "pong");
    for (long i = 0; i < table->rounds; i++)
        if (read(table->serve[0], &ball, 1) != 1 || write(table->answer[1], &ball, 1) != 1)
            err(1, "pong");
    return NULL;
}

static void ping(long rounds)
{
    struct table table = { .rounds = rounds };
    pthread_t thread;
    char ball = 0;

    prctl(PR_SET_NAME, "ping");
    if (pipe(table.serve) != 0 || pipe(table.answer) != 0 ||
        pthread_create(&thread, NULL, pong, &table) != 0)
        errx(1, "cannot set the table");
    for (long i = 0; i < rounds; i++)
        if (write(table.serve[1], &ball, 1) != 1 || read(table.answer[0], &ball, 1) != 1)
            err(1, "ping");
    pthread_join(thread, NULL);
}

static void hop(long moves)
{
    cpu_set_t allowed, one;
    int cpus[2], found = 0;

    prctl(PR_SET_NAME, "hopper");
    sched_getaffinity(0, sizeof allowed, &allowed);
    for (int cpu = 0; cpu < CPU_SETSIZE && found < 2; cpu++)
        if (CPU_ISSET(cpu, &allowed))
            cpus[found++] = cpu;
    if (found < 2)
        errx(1, "there is only one CPU");
    for (long i = 0; i <= moves; i++) {
        CPU_ZERO(&one);
        CPU_SET(cpus[i % 2], &one);
        sched_setaffinity(0, sizeof one, &one);
    }
}

static void wait_in_vain(long waits)
{
    int word = 0;

    prctl(PR_SET_NAME, "waiter");
    for (long i = 0; i < waits; i++) {
        syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, 1, NULL);
        syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 0, &(struct timespec){ 0, 10000000 });
    }
}

static void hold(size_t size)
{
    char *memory = mmap(NULL, 2 * size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    prctl(PR_SET_NAME, "holder");
    if (memory == MAP_FAILED)
        err(1, "mmap");
    madvise(memory, 2 * size, MADV_NOHUGEPAGE);
    munmap(memset(memory, 1, 2 * size), size);
    puts("ready");
    fflush(stdout);
    pause();
}

int main(int argc, char **argv)
{
    const char *mode = argc == 3 ? argv[1] : "";
    long number = argc == 3 ? strtol(argv[2], NULL, 10) : 0;

    if (strcmp(mode, "pingpong") == 0)
        ping(number);
    else if (strcmp(mode, "hop") == 0)
        hop(number);
    else if (strcmp(mode, "futex") == 0)
        wait_in_vain(number);
    else if (strcmp(mode, "hold") == 0)
        hold((size_t)number << 20);
    else
        errx(2, "usage: waits pingpong|hop|futex|hold NUMBER");
    return 0;
}
