/*
 * Work whose perf counts are known.
 *
 *   counted touch PAGES    takes that many page faults
 *   counted family PAGES   the same in a later thread, and again in a child
 *   counted sleep TIMES    leaves its CPU that often, and prints its own CPU seconds and switches
 *   counted serve THREADS  has that many idle threads and prints "ready". For each line of input, a
 *                          thread named "toucher" takes that many faults and prints "done"
 */
#include <err.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static void *touch(void *count)
{
    size_t page = sysconf(_SC_PAGESIZE), size = (strtoul(count, NULL, 10) + 1) * page;
    volatile char *memory = mmap(NULL, size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (memory == MAP_FAILED)
        err(1, "mmap");
    madvise((void *)memory, size, MADV_NOHUGEPAGE);
    for (size_t offset = page; offset < size; offset += page)
        memory[offset] = 1;
    munmap((void *)memory, size);
    return NULL;
}

static pthread_t start(const char *name, void *(*run)(void *), void *argument)
{
    pthread_t thread;

    if (pthread_create(&thread, NULL, run, argument) != 0)
        errx(1, "cannot create a thread");
    pthread_setname_np(thread, name);
    return thread;
}

static void *idle(void *unused)
{
    pause();
    return unused;
}

static void *serve(void *unused)
{
    char line[32];

    pthread_setname_np(pthread_self(), "toucher");
    puts("ready");
    while (fflush(stdout) == 0 && fgets(line, sizeof line, stdin)) {
        touch(line);
        puts("done");
    }
    return unused;
}

static double cpu_seconds(void)
{
    struct timespec used;

    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
    return (double)used.tv_sec + (double)used.tv_nsec / 1e9;
}

static void sleep_often(long times)
{
    struct rusage usage;

    for (long i = 1; i <= times; i++) {
        while (cpu_seconds() < (double)i / 1000)
            continue;
        usleep(100);
    }
    getrusage(RUSAGE_SELF, &usage);
    printf("%f %ld\n", cpu_seconds(), usage.ru_nvcsw + usage.ru_nivcsw);
}

int main(int argc, char **argv)
{
    const char *verb = argc == 3 ? argv[1] : "";

    if (strcmp(verb, "touch") == 0) {
        touch(argv[2]);
    } else if (strcmp(verb, "family") == 0) {
        pthread_join(start("toucher", touch, argv[2]), NULL);
        if (fork() == 0)
            touch(argv[2]);
        wait(NULL);
    } else if (strcmp(verb, "sleep") == 0) {
        sleep_often(strtol(argv[2], NULL, 10));
    } else if (strcmp(verb, "serve") == 0) {
        for (long i = strtol(argv[2], NULL, 10); i > 0; i--)
            start("idler", idle, NULL);
        pthread_join(start("toucher", serve, NULL), NULL);
    } else {
        errx(2, "usage: counted touch|family|sleep|serve NUMBER");
    }
    return 0;
}
