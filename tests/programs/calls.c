/*
 * calls STEP...: makes known system calls. The steps, in any order:
 *
 *   ready      says "ready"
 *   wait       reads a byte from standard input
 *   known N    calls getppid N times, and chdir N / 10 times in vain
 *   threads N  does that in each of three threads
 *   fork N     does that in a child
 *   sleeps     sleeps for 1, 20 and 40 ms
 *   file PATH  creates, writes and closes a file, and uses a pipe
 *   nest N     calls outer() N times, which calls inner() twice, which sleeps for 1 ms
 *   exec ...   executes the remaining words, from a second thread
 */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

/* Hides a function from every optimisation that could replace it with a copy. */
#define CALL(function, argument) (*(long (*volatile[])(long)){ function })(argument)

static void check(long good)
{
    if (!good) {
        perror("calls");
        exit(1);
    }
}

static void *known(void *count)
{
    for (long i = 0; i < *(long *)count; i++) {
        syscall(SYS_getppid);
        if (i % 10 == 9)
            check(chdir("/no/such/folder") != 0);
    }
    return NULL;
}

static void sleep_for(long milliseconds)
{
    clock_nanosleep(CLOCK_MONOTONIC, 0, &(struct timespec){ 0, milliseconds * 1000000 }, NULL);
}

static long inner(long number)
{
    sleep_for(1);
    return number + 1;
}

static long outer(long number)
{
    return CALL(inner, number) + CALL(inner, number);
}

static void use_file(const char *path)
{
    int file = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0640), ends[2];

    check(file >= 0 && write(file, "hello", 5) == 5 && close(file) == 0);
    check(pipe(ends) == 0 && write(ends[1], "hi", 2) == 2);
}

static void *execute(void *words)
{
    check(execv(*(char **)words, words) == 0);
    return NULL;
}

static void in_threads(int count, void *(*run)(void *), void *argument)
{
    pthread_t threads[3];

    for (int i = 0; i < count; i++)
        check(pthread_create(&threads[i], NULL, run, argument) == 0);
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

static void take_counted_step(const char *step, long count)
{
    if (strcmp(step, "known") == 0)
        known(&count);
    if (strcmp(step, "threads") == 0)
        in_threads(3, known, &count);
    if (strcmp(step, "fork") == 0) {
        if (fork() == 0)
            _exit(known(&count) != NULL);
        check(wait(NULL) > 0);
    }
    for (long i = 0; strcmp(step, "nest") == 0 && i < count; i++)
        CALL(outer, i);
}

int main(int count, char **words)
{
    for (int i = 1; i < count; i++) {
        const char *step = words[i];
        char byte;

        if (strcmp(step, "ready") == 0) {
            check(write(STDOUT_FILENO, "ready\n", 6) == 6);
        } else if (strcmp(step, "wait") == 0) {
            check(read(STDIN_FILENO, &byte, 1) >= 0);
        } else if (strcmp(step, "sleeps") == 0) {
            sleep_for(1);
            sleep_for(20);
            sleep_for(40);
        } else if (++i == count) {
            return 2;
        } else if (strcmp(step, "file") == 0) {
            use_file(words[i]);
        } else if (strcmp(step, "exec") == 0) {
            in_threads(1, execute, &words[i]);
        } else {
            take_counted_step(step, strtol(words[i], NULL, 10));
        }
    }
    return 0;
}
