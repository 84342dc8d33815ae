/* A whole recording boiled down in one pass and in bounded memory, for a report. */
#pragma once

#include "model/sheet.h"
#include "query/ledger.h"
#include "store/timeline.h"

enum { MOST_EPISODES = 200 };

/* Successive frames: 1, 2, 4 or more of them, as the recording requires. */
struct bucket {
    int64_t first_wall, last_wall; /* where its first interval starts and its last one ends */
    double seconds;
    double peaks[MOST_FIGURES]; /* of the host's figures */
};

/* One finding, from beginning to end. */
struct episode {
    struct key key;
    int64_t first_wall, last_wall;
    char *rule, *message;
};

struct mark {
    int64_t wall;
    char *text;
};

enum host_figure {
    HOST_CPU,
    HOST_MEMORY,
    HOST_BLOCK,
    HOST_CPU_PRESSURE,
    HOST_MEMORY_PRESSURE,
    HOST_IO_PRESSURE
};

/* Consumers have the first three of the host's figures, and stalled cgroups the last three. */
enum ledger_kind {
    LEDGER_HOST,
    LEDGER_CONSUMERS,
    LEDGER_STALLS,
    LEDGER_THREADS,
    LEDGER_PROCESSES,
    LEDGER_CGROUPS,
    LEDGER_DISKS,
    LEDGER_KINDS
};

/* Callers may read all of this. */
struct digest {
    struct ledger *ledgers[LEDGER_KINDS];
    struct bucket buckets[MOST_BUCKETS];
    size_t bucket_count;
    uint64_t frames, frames_per_bucket, gaps;
    double seconds, cpus, memory; /* the last two are NaN if unknown */
    char *hostname, *kernel, *architecture;
    ARRAY(struct episode) episodes;
    struct map open_episodes;
    uint64_t episodes_left_out;
    ARRAY(struct mark) marks;
};

struct digest *digest_create(void);
void digest_free(struct digest *digest);
/* `findings` is the frame itself, or what judge_afresh() made of it. */
void digest_add(struct digest *digest, const struct frame *frame, const struct frame *findings);
/* Adds the marks that were set between these wall times. */
void digest_add_marks(struct digest *digest, struct tape *tape, int64_t from, int64_t to);

/* Adds the tables of a report, each with at most `top` rows. Times are local unless `for_programs`.
 */
void digest_tabulate(const struct digest *digest, size_t top, bool for_programs,
                     sheet_list *sheets);
