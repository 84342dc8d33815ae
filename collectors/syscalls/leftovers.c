#include "collectors/syscalls/leftovers.h"

#include "collectors/syscalls/loan.h"
#include "collectors/syscalls/probes.h"

void leftovers_remove(void)
{
    struct error ignored; /* who cannot open tracefs cannot clear it up */
    struct tracing *tracing = tracing_open(&ignored);

    if (tracing) {
        loan_end_stale(tracing);
        probes_remove_stale(tracing);
        instances_remove_stale(tracing);
    }
    tracing_close(tracing);
}
