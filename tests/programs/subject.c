/*
 * Programs to look inside of. Those that print "ready" run until SIGTERM, and then print a result.
 *
 *   subject steady ROUNDS   loops over a fixed mix of instructions; 0 is until SIGTERM
 *   subject hash THREADS    threads repeat one computation, and compare its result with the first
 *   subject wary [ROUNDS]   counts all that a tracer could disturb
 *   subject family          starts a thread, a fork and an exec, and takes signals on the way
 *   subject pages           maps 16 pages, touches the even ones, and prints their address
 *   subject bare COMMAND... single-steps a command and does nothing else, for comparison
 */
#include <err.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

enum { CELLS = 256, ROUND_LENGTH = 1024, MOST_THREADS = 16, PAGE_COUNT = 16, HASH_LENGTH = 100000 };

static atomic_bool ended;
static atomic_long signals, wrong, rounds;

static void on_signal(int number)
{
    if (number == SIGTERM)
        ended = true;
    else
        signals++;
}

static void say_ready(void)
{
    puts("ready");
    fflush(stdout);
}

static uint64_t stir(volatile uint64_t *cells, long length)
{
    uint64_t hash = 1;

    for (long i = 0; i < length; i++) {
        hash = hash * 6364136223846793005 + cells[hash >> 56];
        if (i % 4 == 0)
            cells[i % CELLS] = hash;
    }
    return hash;
}

static uint64_t churn(long length)
{
    return stir((uint64_t[CELLS]){ 0 }, length);
}

static void steady(long wanted)
{
    uint64_t cells[CELLS] = { 0 };
    long done = 0;

    if (!wanted)
        say_ready();
    for (; wanted ? done < wanted : !ended; done++)
        stir(cells, ROUND_LENGTH);
    if (!wanted)
        printf("%ld\n", done);
}

static void *hash_again(void *expected)
{
    for (; !ended; rounds++)
        wrong += churn(HASH_LENGTH) != *(uint64_t *)expected;
    return NULL;
}

static void hash(long count)
{
    uint64_t expected = churn(HASH_LENGTH);
    pthread_t threads[MOST_THREADS];

    if (count < 1 || count > MOST_THREADS)
        errx(2, "from 1 to %d threads", MOST_THREADS);
    for (long i = 0; i < count; i++)
        pthread_create(&threads[i], NULL, hash_again, &expected);
    say_ready();
    for (long i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    printf("rounds %ld wrong %ld\n", rounds, wrong);
}

/* Flags that were saved with the trap flag in them end the program when they are loaded. */
static void juggle_flags(void)
{
#ifdef __x86_64__
    __asm__ volatile("sub $128, %%rsp; pushfq; nop; popfq; add $128, %%rsp" ::: "memory", "cc");
#endif
}

static void wary(long wanted)
{
    int poller = epoll_create1(0);
    struct epoll_event event;
    struct sigaction action;
    sigset_t mask;

    signal(SIGTRAP, on_signal);
    sigemptyset(&mask);
    sigaddset(&mask, SIGTRAP);
    sigprocmask(SIG_BLOCK, &mask, NULL);
    say_ready();
    for (; wanted ? rounds < wanted : !ended; rounds++) {
        long before = signals;

        churn(wanted ? 1 : rounds % 8 * HASH_LENGTH / 2);
        juggle_flags();
        if (epoll_wait(poller, &event, 1, rounds % 4 == 0) < 0 && errno == EINTR)
            wrong += signals == before && !ended;
        sigprocmask(SIG_BLOCK, NULL, &mask);
        sigaction(SIGTRAP, NULL, &action);
        wrong += !sigismember(&mask, SIGTRAP) || action.sa_handler != on_signal;
    }
    printf("signals %ld wrong %ld\n", signals, wrong);
}

static void *signal_self(void *unused)
{
    raise(SIGRTMIN);
    raise(SIGTRAP);
    return unused;
}

static void family(char *self)
{
    pthread_t thread;
    int status = 0;

    signal(SIGTRAP, on_signal);
    pthread_create(&thread, NULL, signal_self, NULL);
    pthread_join(thread, NULL);

    pid_t child = fork();
    if (child == 0) {
        raise(SIGSTOP);
        execl(self, self, "steady", "1", NULL);
        _exit(1);
    }
    waitpid(child, &status, WUNTRACED);
    wrong += !WIFSTOPPED(status);
    kill(child, SIGCONT);
    waitpid(child, &status, 0);
    printf("signals %ld wrong %ld\n", signals, wrong + (status != 0));
}

static void pages(void)
{
    long size = sysconf(_SC_PAGESIZE);
    char *memory = mmap(NULL, (PAGE_COUNT + 1) * size, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    char *shared =
        mmap(NULL, PAGE_COUNT * size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

    if (memory == MAP_FAILED || shared == MAP_FAILED)
        err(1, "mmap");
    madvise(memory, PAGE_COUNT * size, MADV_NOHUGEPAGE);
    for (int page = 0; page < PAGE_COUNT; page += 2)
        memory[page * size] = shared[page * size] = 1;
    if (mlock(shared, size) != 0)
        err(1, "mlock");
    munmap(memory + PAGE_COUNT * size, size);
    printf("ready\n%p\n", (void *)memory);
    fflush(stdout);
    while (!ended)
        pause();
}

static void bare(char **command)
{
    pid_t child = fork();

    if (child == 0) {
        ptrace(PTRACE_TRACEME, 0, NULL, NULL);
        execv(*command, command);
        _exit(1);
    }
    for (int status; waitpid(child, &status, 0) == child && WIFSTOPPED(status);)
        ptrace(PTRACE_SINGLESTEP, child, NULL, NULL);
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";
    long number = argc > 2 ? strtol(argv[2], NULL, 10) : 0;

    signal(SIGTERM, on_signal);
    signal(SIGRTMIN, on_signal);
    if (strcmp(mode, "steady") == 0)
        steady(number);
    else if (strcmp(mode, "hash") == 0)
        hash(number);
    else if (strcmp(mode, "wary") == 0)
        wary(number);
    else if (strcmp(mode, "family") == 0)
        family(argv[0]);
    else if (strcmp(mode, "pages") == 0)
        pages();
    else if (strcmp(mode, "bare") == 0 && argc > 2)
        bare(argv + 2);
    else
        errx(2, "usage: subject steady|hash|wary|family|pages|bare ARGUMENT...");
    return 0;
}
