/*
 * Workloads that come and go. Each prints "ready", waits for a line on its input, does its work,
 * prints "done" with its own CPU time in nanoseconds, and ends when its input does.
 *
 *   churn commands COUNT COMMAND...  runs the command that many times, one after another
 *   churn threads COUNT MILLISECONDS as many threads in turn, each burning that much CPU time
 *   churn zombie STATUS              leaves a child that ended with that status unreaped
 *   churn exec COMMAND...            a second thread replaces the process with the command
 *   churn headless                   the first thread ends, and a second one lives on
 */
#include <err.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { MILLISECOND = 1000000, SECOND = 1000 * MILLISECOND };

static long number(const char *text)
{
    return strtol(text, NULL, 10);
}

static long long read_clock(clockid_t clock)
{
    struct timespec time;

    clock_gettime(clock, &time);
    return (long long)time.tv_sec * SECOND + time.tv_nsec;
}

static void *burn(void *milliseconds)
{
    pthread_setname_np(pthread_self(), "burner");
    while (read_clock(CLOCK_THREAD_CPUTIME_ID) < number(milliseconds) * MILLISECOND)
        continue;
    return NULL;
}

static void *execute(void *words)
{
    execvp(*(char **)words, words);
    err(127, "%s", *(char **)words);
}

static void *finish(void *unused __attribute__((unused)))
{
    printf("done %lld\n", read_clock(CLOCK_PROCESS_CPUTIME_ID));
    fflush(stdout);
    while (getchar() != EOF)
        continue;
    exit(0);
}

static pthread_t start(void *(*run)(void *), void *argument)
{
    pthread_t thread;

    if (pthread_create(&thread, NULL, run, argument) != 0)
        errx(1, "cannot create a thread");
    return thread;
}

static void run_commands(long count, char **words)
{
    while (count--) {
        pid_t child = fork();

        if (child == 0)
            execute(words);
        if (child < 0 || waitpid(child, NULL, 0) < 0)
            err(1, "cannot run a command");
    }
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";

    puts("ready");
    fflush(stdout);
    getchar();
    if (argc > 3 && strcmp(mode, "commands") == 0) {
        run_commands(number(argv[2]), argv + 3);
    } else if (argc == 4 && strcmp(mode, "threads") == 0) {
        for (long i = 0; i < number(argv[2]); i++)
            pthread_join(start(burn, argv[3]), NULL);
    } else if (argc == 3 && strcmp(mode, "zombie") == 0) {
        if (fork() == 0)
            _exit((int)number(argv[2]));
    } else if (argc > 2 && strcmp(mode, "exec") == 0) {
        pthread_join(start(execute, argv + 2), NULL);
    } else if (argc == 2 && strcmp(mode, "headless") == 0) {
        start(finish, NULL);
        pthread_exit(NULL);
    } else {
        errx(2, "usage: churn commands|threads|zombie|exec|headless ARGUMENT...");
    }
    finish(NULL);
}
