/*
 * split SECONDS: spends three quarters of that much CPU time under heavy(), and one under light().
 * It is built without frame pointers.
 */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define KEPT_APART __attribute__((noinline))

static volatile unsigned long sink;

static double cpu_seconds(void)
{
    struct timespec now;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static inline __attribute__((always_inline)) void churn(void)
{
    for (int i = 0; i < 200000; i++)
        sink = sink * 31 + i;
}

/* Steering by the clock makes the split exact however the machine's speed varies. */
KEPT_APART static void work(double until)
{
    while (cpu_seconds() < until)
        churn();
}

KEPT_APART static void heavy(double start, double span)
{
    work(start + 0.75 * span);
    sink += 1;
}

KEPT_APART static void light(double start, double span)
{
    work(start + span);
    sink += 2;
}

int main(int count, char **arguments)
{
    double seconds = count > 1 ? strtod(arguments[1], NULL) : 1;
    int rounds = seconds > 10 ? (int)(seconds * 10) : 1;

    puts("ready");
    fflush(stdout);
    for (int i = 0; i < rounds; i++) {
        double start = cpu_seconds();

        heavy(start, seconds / rounds);
        light(start, seconds / rounds);
    }
    return 0;
}
