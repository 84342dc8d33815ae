/* Prints the CPU nanoseconds per reuse distance among so many blocks, and those of a map look-up.
 */
#include <stdio.h>

#include "analysis/mica/reuse.h"
#include "base/clock.h"

enum { ACCESSES = 2000000 };

int main(int argc, char **argv)
{
    long blocks = argc == 2 ? strtol(argv[1], NULL, 10) : 0;
    unsigned short seed[3] = { 1, 2, 3 };
    struct reuse reuse = { 0 };

    if (blocks < 1)
        return 2;
    for (long block = 0; block < blocks; block++)
        reuse_touch(&reuse, block);

    int64_t start = clock_read(CLOCK_PROCESS_CPUTIME_ID);
    for (long i = 0; i < ACCESSES; i++)
        reuse_touch(&reuse, nrand48(seed) % blocks);

    int64_t middle = clock_read(CLOCK_PROCESS_CPUTIME_ID);
    for (long i = 0; i < ACCESSES; i++)
        map_put(&reuse.last_use, KEY(nrand48(seed) % blocks, 0));
    printf("%f %f\n", (double)(middle - start) / ACCESSES,
           (double)(clock_read(CLOCK_PROCESS_CPUTIME_ID) - middle) / ACCESSES);
    reuse_free(&reuse);
    return 0;
}
