/*
 * A tape is a run of records, addressed by byte position: the ring in memory, or a recording. It
 * grows at its end and may lose whole chunks at its beginning. Whoever made a tape frees it.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define TAPE_BEGIN INT64_C(0)
#define TAPE_END INT64_MAX

struct extent {
    int64_t begin, end;
    bool growing; /* more may follow */
};

struct tape {
    struct extent (*extent)(struct tape *tape);
    /* False if any of these bytes is not there. */
    bool (*read)(struct tape *tape, int64_t position, void *bytes, size_t size);
    /* Readable when the extent may have changed, until bell_silence(); -1 if it never will. */
    int bell;
};
