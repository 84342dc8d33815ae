/*
 * Workloads whose truth is known. Each prints "ready" once it is under way, and runs until killed.
 *
 *   load spin THREADS          threads named "spinner" burn CPU while the main one sleeps
 *   load touch MIB             touches that much anonymous memory, and sleeps
 *   load write FILE MIB_PER_S  a thread named "writer" writes with O_DIRECT; 0 is as fast as it can
 *   load name TEXT...          sleeps under the first TEXT as its name
 */
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

enum { MIB = 1 << 20, BLOCK = 64 << 10, FILE_SIZE = 16 * MIB, SECOND = 1000000000 };

static long number(const char *text)
{
    return strtol(text, NULL, 10);
}

static void *spin(void *unused)
{
    for (volatile unsigned long turns = 0;; turns++)
        continue;
    return unused;
}

static char *touch(size_t size)
{
    char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (memory == MAP_FAILED)
        err(1, "mmap");
    return memset(memory, 1, size);
}

static void *write_steadily(void *arguments)
{
    char **words = arguments, *block = touch(BLOCK);
    int file = open(words[0], O_WRONLY | O_CREAT | O_DIRECT, 0600);
    long rate = number(words[1]) * MIB;
    struct timespec due;

    if (file < 0)
        err(1, "%s", words[0]);
    clock_gettime(CLOCK_MONOTONIC, &due);
    for (off_t offset = 0; pwrite(file, block, BLOCK, offset) == BLOCK;
         offset = (offset + BLOCK) % FILE_SIZE) {
        due.tv_nsec += rate ? (long)SECOND * BLOCK / rate : 0;
        due.tv_sec += due.tv_nsec / SECOND;
        due.tv_nsec %= SECOND;
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL);
    }
    err(1, "%s", words[0]);
}

static void start(const char *name, void *(*run)(void *), void *argument)
{
    pthread_t thread;

    if (pthread_create(&thread, NULL, run, argument) != 0)
        errx(1, "cannot create a thread");
    pthread_setname_np(thread, name);
}

int main(int argc, char **argv)
{
    if (argc == 3 && strcmp(argv[1], "spin") == 0) {
        for (long i = 0; i < number(argv[2]); i++)
            start("spinner", spin, NULL);
    } else if (argc == 3 && strcmp(argv[1], "touch") == 0) {
        touch(number(argv[2]) * MIB);
    } else if (argc == 4 && strcmp(argv[1], "write") == 0) {
        start("writer", write_steadily, argv + 2);
    } else if (argc >= 3 && strcmp(argv[1], "name") == 0) {
        prctl(PR_SET_NAME, argv[2]);
    } else {
        errx(2, "usage: load spin|touch|write|name ARGUMENT...");
    }
    puts("ready");
    fflush(stdout);
    for (;;)
        pause();
}
