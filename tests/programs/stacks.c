/* stacks MODE [ARGUMENT]: workloads whose profiles have known answers. */
#include <dlfcn.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* Each of these stores to `sink` last, which keeps its call from becoming a jump. */
#define KEPT_APART __attribute__((noinline))
#define MIB (1L << 20)
#define BUSY_SECONDS 0.2

static volatile long sink;

static double seconds(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void require(int condition, const char *what)
{
    if (condition)
        return;
    perror(what);
    exit(1);
}

KEPT_APART static void spin(void)
{
    for (double end = seconds(CLOCK_THREAD_CPUTIME_ID) + BUSY_SECONDS;
         seconds(CLOCK_THREAD_CPUTIME_ID) < end;)
        for (int i = 0; i < 100000; i++)
            sink += i;
}

KEPT_APART static void long_nap(void)
{
    sink += usleep(300000);
}

KEPT_APART static void short_nap(void)
{
    sink += usleep(100000);
}

static void nap(const char *argument __attribute__((unused)))
{
    double start = seconds(CLOCK_MONOTONIC);

    long_nap();

    double middle = seconds(CLOCK_MONOTONIC);
    short_nap();
    printf("%f %f\n", middle - start, seconds(CLOCK_MONOTONIC) - middle);
    spin();
}

static inline __attribute__((always_inline)) char *map(long size, int flags)
{
    char *memory =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);

    require(memory != MAP_FAILED, "mmap");
    return memory;
}

KEPT_APART static void keep(int flags)
{
    sink += (long)map(MIB, flags);
}

KEPT_APART static void keep_half(int flags)
{
    sink += munmap(map(MIB, flags) + MIB / 4, MIB / 2);
}

KEPT_APART static void give_back(int flags)
{
    sink += munmap(map(MIB, flags), MIB) + 1;
}

KEPT_APART static void move_break(void)
{
    sink += (long)sbrk(3 * MIB);
    sink += (long)sbrk(-MIB);
}

KEPT_APART static void enlarge(void)
{
    sink += (long)mremap(map(MIB, 0), MIB, 4 * MIB, MREMAP_MAYMOVE);
}

static void grow_heap(const char *argument __attribute__((unused)))
{
    keep(0);
    keep_half(0);
    give_back(0);
    move_break();
    enlarge();
}

/* It has the profiler, its parent, stop while the pages are still held. */
static void hold_pages(const char *argument __attribute__((unused)))
{
    keep(MAP_POPULATE);
    give_back(MAP_POPULATE);
    /* The kernel frees pages in batches, which this fills. */
    munmap(map(MIB, MAP_POPULATE), MIB);
    kill(getppid(), SIGINT);
    pause();
}

KEPT_APART static void write_blocks(int file, const char *memory)
{
    require(pwrite(file, memory, 3 * MIB, 0) == 3 * MIB, "pwrite");
    sink++;
}

KEPT_APART static void read_blocks(int file, char *memory)
{
    require(pread(file, memory, MIB, 0) == MIB, "pread");
    sink++;
}

static void use_disk(const char *path)
{
    int file = open(path, O_RDWR | O_DIRECT);
    char *memory = map(3 * MIB, MAP_POPULATE);

    require(file >= 0, path);
    write_blocks(file, memory);
    read_blocks(file, memory);
}

KEPT_APART static void ask_often(long times)
{
    for (long i = 0; i < times; i++)
        sink += syscall(SYS_getppid);
}

KEPT_APART static void ask_seldom(void)
{
    for (int i = 0; i < 7; i++)
        sink += syscall(SYS_getppid);
}

static void ask(const char *times)
{
    ask_often(strtol(times, NULL, 10));
    ask_seldom();
}

static void handler(int number)
{
    spin();
    sink += number;
}

static void spin_in_handler(const char *argument __attribute__((unused)))
{
    signal(SIGUSR1, handler);
    sink += raise(SIGUSR1);
}

KEPT_APART static void recurse(int depth)
{
    volatile char padding[1000];

    padding[0] = (char)depth;
    if (depth)
        recurse(depth - 1);
    else
        spin();
    sink += padding[0];
}

static void spin_deep(const char *argument __attribute__((unused)))
{
    recurse(20);
    sink++;
}

static void read_clock(const char *argument __attribute__((unused)))
{
    while (seconds(CLOCK_THREAD_CPUTIME_ID) < BUSY_SECONDS)
        for (int i = 0; i < 10000; i++)
            sink += (long)seconds(CLOCK_MONOTONIC_COARSE);
}

/* Each library has a function `run`, and is likely to get the addresses of the one before. */
static void load_libraries(const char *list)
{
    char *paths = strdup(list), *rest = paths;

    for (const char *path; (path = strsep(&rest, ","));) {
        void *library = dlopen(path, RTLD_NOW);
        void (*run)(void (*)(void)) = library ? dlsym(library, "run") : NULL;

        if (!run)
            exit(1);
        run(spin);
        dlclose(library);
    }
    free(paths);
}

/* Generates x86-64 code that keeps a frame pointer and calls spin(), and prints where it is. */
static void generate(const char *argument __attribute__((unused)))
{
    static const unsigned char code[] = { 0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3 };
    char *memory = memcpy(map(MIB, 0), code, sizeof code);

    require(mprotect(memory, MIB, PROT_READ | PROT_EXEC) == 0, "mprotect");
    printf("%d %lx %zx\n", (int)getpid(), (unsigned long)memory, sizeof code);
    fflush(stdout);
    getchar();
    ((void (*)(void (*)(void)))memory)(spin);
    sink++;
}

int main(int count, char **arguments)
{
    static const struct {
        const char *name;
        void (*run)(const char *argument);
    } modes[] = {
        { "nap", nap },          { "heap", grow_heap },
        { "pages", hold_pages }, { "disk", use_disk },
        { "ask", ask },          { "signal", spin_in_handler },
        { "deep", spin_deep },   { "libraries", load_libraries },
        { "clock", read_clock }, { "jit", generate },
    };

    for (size_t i = 0; count > 1 && i < sizeof modes / sizeof *modes; i++) {
        if (strcmp(arguments[1], modes[i].name) == 0) {
            modes[i].run(count > 2 ? arguments[2] : "");
            return 0;
        }
    }
    return 2;
}
