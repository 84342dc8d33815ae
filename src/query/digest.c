#include "query/digest.h"

#include <math.h>

#include "base/clock.h"
#include "query/judge.h"

static const struct ledger_plan plans[LEDGER_KINDS] = {
    [LEDGER_HOST] = { ENTITY_HOST,
                      { "cpu", "mem_used", "block", "pressure_cpu", "pressure_mem", "pressure_io" },
                      .series = true },
    [LEDGER_CONSUMERS] = { ENTITY_PROCESS,
                           { "cpu", "mem_rss", "block" },
                           .by_name = true,
                           .series = true },
    [LEDGER_STALLS] = { ENTITY_CGROUP,
                        { "pressure_cpu", "pressure_mem", "pressure_io" },
                        .series = true,
                        .leaves = true },
    [LEDGER_THREADS] = { ENTITY_THREAD, .columns = { "cpu", "cpu_wait", "block" } },
    [LEDGER_PROCESSES] = { ENTITY_PROCESS, .columns = { "mem_rss", "cpu" } },
    [LEDGER_CGROUPS] = { ENTITY_CGROUP,
                         .columns = { "cpu", "cpu_throttled", "mem_working_set", "block" } },
    [LEDGER_DISKS] = { ENTITY_DISK,
                       .columns = { "block", "io_read", "io_write", "queue", "busy" } },
};

struct digest *digest_create(void)
{
    struct digest *digest = NEW(struct digest);

    digest->frames_per_bucket = 1;
    digest->cpus = digest->memory = NAN;
    for (int kind = 0; kind < LEDGER_KINDS; kind++)
        digest->ledgers[kind] = ledger_create(&plans[kind]);
    return digest;
}

void digest_free(struct digest *digest)
{
    if (!digest)
        return;
    for (int kind = 0; kind < LEDGER_KINDS; kind++)
        ledger_free(digest->ledgers[kind]);
    ARRAY_EACH(episode, &digest->episodes) {
        free(episode->rule);
        free(episode->message);
    }
    ARRAY_FREE(&digest->episodes);
    ARRAY_EACH(mark, &digest->marks)
        free(mark->text);
    ARRAY_FREE(&digest->marks);
    map_free(&digest->open_episodes);
    free(digest->hostname);
    free(digest->kernel);
    free(digest->architecture);
    free(digest);
}

static void note_machine(struct digest *digest, const struct frame *frame)
{
    struct catalog *host = catalog_create(ENTITY_HOST);
    struct value cpus = evaluate_named(host, frame, HOST_ROW, "cpus"),
                 memory = evaluate_named(host, frame, HOST_ROW, "mem_total");

    replace_text(&digest->hostname, evaluate_named(host, frame, HOST_ROW, "hostname").text);
    replace_text(&digest->kernel, evaluate_named(host, frame, HOST_ROW, "kernel").text);
    replace_text(&digest->architecture, evaluate_named(host, frame, HOST_ROW, "architecture").text);
    digest->cpus = value_known(cpus) ? cpus.number : NAN;
    digest->memory = value_known(memory) ? memory.number : NAN;
    catalog_free(host);
}

static void halve(struct digest *digest)
{
    for (size_t i = 0; i < MOST_BUCKETS / 2; i++) {
        struct bucket merged = digest->buckets[2 * i];
        const struct bucket *later = &digest->buckets[2 * i + 1];

        merged.last_wall = later->last_wall;
        merged.seconds += later->seconds;
        for (size_t figure = 0; figure < MOST_FIGURES; figure++)
            merged.peaks[figure] = MAX(merged.peaks[figure], later->peaks[figure]);
        digest->buckets[i] = merged;
    }
    digest->bucket_count = MOST_BUCKETS / 2;
    digest->frames_per_bucket *= 2;
    for (int kind = 0; kind < LEDGER_KINDS; kind++)
        ledger_halve(digest->ledgers[kind]);
}

static struct bucket *bucket_for(struct digest *digest, const struct stamp *stamp)
{
    if (digest->frames == MOST_BUCKETS * digest->frames_per_bucket)
        halve(digest);
    if (digest->frames++ % digest->frames_per_bucket == 0)
        digest->buckets[digest->bucket_count++] =
            (struct bucket){ .first_wall = stamp->wall - stamp->interval };
    return &digest->buckets[digest->bucket_count - 1];
}

/* The map has each standing finding's place among the episodes, plus one, or 0 if it has none. */
static void follow_findings(struct digest *digest, const struct frame *findings)
{
    const struct table *table = &findings->tables[ENTITY_FINDING];
    struct map standing = { 0 };

    TABLE_EACH(row, table) {
        const struct map_entry *before = map_find(&digest->open_episodes, table->keys[row]);
        uint64_t place = before ? before->number : 0;

        if (!before && digest->episodes.count < MOST_EPISODES) {
            ARRAY_PUSH(&digest->episodes,
                       (struct episode){ table->keys[row], finding_start(findings, row),
                                         findings->stamp.wall,
                                         copy_text(finding_text(findings, row, "rule")),
                                         copy_text(finding_text(findings, row, "message")) });
            place = digest->episodes.count;
        }
        digest->episodes_left_out += !before && !place;
        if (place && finding_is_ongoing(findings, row))
            digest->episodes.items[place - 1].last_wall = findings->stamp.wall;
        map_put(&standing, table->keys[row])->number = place;
    }
    map_free(&digest->open_episodes);
    digest->open_episodes = standing;
}

void digest_add(struct digest *digest, const struct frame *frame, const struct frame *findings)
{
    const struct stamp *stamp = &frame->stamp;

    follow_findings(digest, findings);
    digest->gaps += digest->frames && stamp->flags;
    if (!digest->frames)
        note_machine(digest, frame);
    if (stamp->flags & STAMP_START)
        return;

    struct bucket *bucket = bucket_for(digest, stamp);
    bucket->last_wall = stamp->wall;
    bucket->seconds += clock_seconds(stamp->interval);
    digest->seconds += clock_seconds(stamp->interval);
    for (int kind = 0; kind < LEDGER_KINDS; kind++)
        ledger_add(digest->ledgers[kind], frame, bucket - digest->buckets);

    const struct account *host = ledger_host(digest->ledgers[LEDGER_HOST]);
    for (size_t figure = 0; host && figure < MOST_FIGURES; figure++)
        bucket->peaks[figure] = MAX(bucket->peaks[figure], host->present[figure]);
}

void digest_add_marks(struct digest *digest, struct tape *tape, int64_t from, int64_t to)
{
    struct timeline *timeline = timeline_create(tape);

    timeline_drop_findings(timeline);
    timeline_update(timeline);
    for (const struct note *note = timeline_next_mark(timeline, from - 1, true);
         note && note->wall <= to; note = timeline_next_mark(timeline, note->wall, true))
        ARRAY_PUSH(&digest->marks, (struct mark){ note->wall, copy_text(note->text) });
    timeline_free(timeline);
}
