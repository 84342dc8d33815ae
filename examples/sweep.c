/*
 * A parameter sweep that prints one CSV table: the cost of each first touch of fresh memory.
 *
 *   cc sweep.c $(pkg-config --cflags --libs libhptop) -o sweep
 */
#include <hptop.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static int measure(struct hptop_counters *counters, size_t pages)
{
    size_t page_size = (size_t)sysconf(_SC_PAGESIZE), size = pages * page_size;
    char *memory = mmap(NULL, size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    char label[32];

    if (memory == MAP_FAILED)
        return -1;
    madvise(memory, size, MADV_NOHUGEPAGE);

    hptop_start(counters);
    for (size_t offset = 0; offset < size; offset += page_size)
        memory[offset] = 1;
    hptop_stop(counters);

    munmap(memory, size);
    snprintf(label, sizeof label, "%zu", pages);
    hptop_set_column(counters, "pages", label);
    return hptop_report(counters, stdout, HPTOP_CSV, (double)pages);
}

int main(void)
{
    char error[HPTOP_ERROR_SIZE];
    struct hptop_counters *counters =
        hptop_create("task-clock,page-faults,cycles,instructions", 0, error, sizeof error);
    int result = 0;

    if (!counters) {
        fprintf(stderr, "sweep: %s\n", error);
        return EXIT_FAILURE;
    }
    for (size_t pages = 1000; result == 0 && pages <= 8000; pages *= 2)
        result = measure(counters, pages);
    hptop_destroy(counters);
    return result == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
