/* Uses the installed libhptop as a caller would. It prints nothing unless a check fails. */
#include <dirent.h>
#include <errno.h>
#include <hptop.h>
#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { PAGES = 2000, THREADS = 8 };

#define CHECK(condition) check(condition, #condition, __LINE__)

static void check(int holds, const char *condition, int line)
{
    if (holds)
        return;
    fprintf(stderr, "line %d: %s\n", line, condition);
    exit(EXIT_FAILURE);
}

/* Checking these writes would fault in shadow memory too. */
__attribute__((no_sanitize("address", "thread"))) static void *touch(void *unused)
{
    size_t page = sysconf(_SC_PAGESIZE);
    volatile char *memory =
        mmap(NULL, PAGES * page, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    madvise((void *)memory, PAGES * page, MADV_NOHUGEPAGE);
    for (size_t i = 0; i < PAGES; i++)
        memory[i * page] = 1;
    munmap((void *)memory, PAGES * page);
    return unused;
}

/* Whether the faults are those of this many calls of touch(), give or take a hundredth of one. */
static int touched(struct hptop_counters *counters, int times)
{
    return fabs(hptop_value(counters, "page-faults") / PAGES - times) <= 0.01;
}

static void check_life_cycle(void)
{
    struct hptop_counters *counters = hptop_create(NULL, 0, NULL, 0);

    CHECK(hptop_stop(counters) == -EALREADY);
    CHECK(hptop_start(counters) == 0);
    CHECK(hptop_start(counters) == -EALREADY);
    touch(NULL);
    CHECK(touched(counters, 1));
    hptop_stop(counters);
    touch(NULL);
    hptop_resume(counters);
    touch(NULL);
    hptop_stop(counters);
    CHECK(touched(counters, 2));
    CHECK(hptop_value(counters, "TASK-CLOCK") > 0 && hptop_running(counters, "task-clock") == 100);
    hptop_start(counters);
    hptop_stop(counters);
    CHECK(touched(counters, 0));
    CHECK(isnan(hptop_value(counters, "absent")) && hptop_reason(counters, "absent"));
    for (size_t i = 0; hptop_name(counters, i); i++)
        CHECK(!isnan(hptop_value(counters, hptop_name(counters, i))) ==
              !hptop_reason(counters, hptop_name(counters, i)));
    hptop_destroy(counters);
}

static void check_later_threads(unsigned flags, int times)
{
    struct hptop_counters *counters = hptop_create("page-faults", flags, NULL, 0);
    pthread_t thread;

    hptop_start(counters);
    pthread_create(&thread, NULL, touch, NULL);
    pthread_join(thread, NULL);
    hptop_stop(counters);
    CHECK(touched(counters, times));
    hptop_destroy(counters);
}

static void *count_alone(void *unused)
{
    char error[HPTOP_ERROR_SIZE];

    /* An unknown name takes every thread through libpfm4 at once. */
    CHECK(!hptop_create("page-fualts", 0, error, sizeof error) && errno == EINVAL);
    CHECK(strstr(error, "did you mean 'page-faults'") != NULL);

    struct hptop_counters *counters = hptop_create("task-clock,page-faults", 0, NULL, 0);
    hptop_start(counters);
    touch(NULL);
    hptop_stop(counters);
    CHECK(touched(counters, 1));
    hptop_destroy(counters);
    return unused;
}

static void check_refusals(void)
{
    struct hptop_counters *counters = hptop_create("page-faults", 0, NULL, 0);
    FILE *full = fopen("/dev/full", "w");
    char small[8];

    CHECK(!hptop_create("no-such-event", 0, small, sizeof small) && strlen(small) == 7);
    CHECK(!hptop_create(NULL, 1U << 20, NULL, 0) && errno == EINVAL);
    CHECK(hptop_set_column(counters, "page-faults", "1") == -EEXIST);
    CHECK(hptop_report(counters, stdout, HPTOP_TEXT, 0) == -EINVAL);
    CHECK(hptop_report(counters, stdout, 3, 1) == -EINVAL);
    CHECK(hptop_report(counters, full, HPTOP_CSV, 1) == -ENOSPC);
    fclose(full);
    hptop_destroy(counters);
}

static int open_descriptors(void)
{
    DIR *folder = opendir("/proc/self/fd");
    int count = 0;

    while (readdir(folder))
        count++;
    closedir(folder);
    return count;
}

int main(void)
{
    int descriptors = open_descriptors();
    pthread_t threads[THREADS];

    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, count_alone, NULL);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    check_life_cycle();
    check_later_threads(0, 1);
    check_later_threads(HPTOP_THIS_THREAD, 0);
    check_refusals();
    CHECK(open_descriptors() == descriptors);
    return EXIT_SUCCESS;
}
