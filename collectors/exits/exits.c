/* The `exits` collector: the last work of tasks that ended, and rows for those never seen alive. */
#include "config.h"

#include <inttypes.h>

#include "collectors/exits/endings.h"

enum { EXITS, EXITS_LOST };

static const struct metric metrics[] = {
    [EXITS] = { .name = "exits",
                .title = "EXITS/s",
                .kind = COUNTER,
                .help = "Threads that ended" },
    [EXITS_LOST] = { .name = "exits_lost",
                     .title = "LOST",
                     .kind = COUNTER,
                     .show = GROWTH,
                     .help = "Threads that ended in this interval but are missing from its rows" },
};

static const struct metric_set sets[] = { METRIC_SET(ENTITY_HOST, metrics), { 0 } };

struct exits {
    struct tasks *tasks;
    struct block host;
    struct endings endings;
    struct informant informant;
    char *description;
    int64_t confirmed;
};

static bool open_informant(struct exits *exits, struct peer bpf, struct error *error)
{
    char *reason = NULL;

#ifdef HAVE_BPF
    if (bpf.state &&
        messages_open(&exits->informant, &exits->endings, exits->tasks, bpf.state, error)) {
        exits->description = copy_text("Tasks that ended between samples, from BPF");
        return true;
    }
#endif
    reason = bpf.state ? format_text("unavailable: %s", error->message) : copy_text(bpf.absence);
    if (taskstats_open(&exits->informant, &exits->endings, exits->tasks, error))
        exits->description =
            format_text("Tasks that ended between samples, from taskstats, as bpf is %s", reason);
    free(reason);
    return exits->description;
}

static void *exits_open(const struct setup *setup, struct error *error)
{
    struct tasks *tasks = setup->find_peer(setup, "tasks").state;

    if (setup->host->snapshots || !setup->host->own_pids || !tasks) {
        fail(error, "%s",
             !tasks ? "it needs the tasks collector"
             : setup->host->snapshots
                 ? "it listens to the running kernel, and not to --snapshots"
                 : "/proc belongs to another PID namespace; mount this one's there");
        return NULL;
    }

    struct exits *exits = NEW(struct exits);
    exits->tasks = tasks;
    exits->host = block_of(setup->frame, &sets[0]);
    if (!open_informant(exits, setup->find_peer(setup, "bpf"), error)) {
        free(exits);
        return NULL;
    }
    tasks->keeps_departed = true;
    return exits;
}

static void exits_drain(void *state)
{
    struct exits *exits = state;

    exits->informant.drain(exits->informant.state);
}

/* A taskstats message has no time, so what is waiting must be taken before the interval ends. */
static void exits_prepare(void *state, const struct focus *focus UNUSED)
{
    exits_drain(state);
}

static bool exits_sample(void *state, struct sampling *sampling, struct error *error)
{
    struct exits *exits = state;
    struct endings *endings = &exits->endings;
    const struct block *host = &exits->host;
    int64_t span = sampling_span(sampling, &exits->confirmed);
    int64_t lost_before = cell_number(host->table, HOST_ROW, host->first + EXITS_LOST, 0);

    exits_drain(exits);
    endings_settle(endings, exits->tasks);
    endings_turn(endings);
    cell_store(host->table, HOST_ROW, host->first + EXITS, endings->seen + endings->lost, span);
    cell_store(host->table, HOST_ROW, host->first + EXITS_LOST, endings->lost, span);
    return endings->lost == lost_before ||
           fail(error, "%" PRId64 " exits came too fast and were lost, so the rows miss their work",
                endings->lost - lost_before);
}

static int exits_descriptor(void *state)
{
    return ((struct exits *)state)->informant.descriptor;
}

static const char *exits_describe(void *state)
{
    return ((struct exits *)state)->description;
}

static void exits_close(void *state)
{
    struct exits *exits = state;

    exits->tasks->keeps_departed = false;
    exits->informant.close(exits->informant.state);
    endings_free(&exits->endings);
    free(exits->description);
    free(exits);
}

const struct collector exits_collector = {
    .name = "exits",
    .summary = "Tasks that ended between samples",
    .sets = sets,
    .open = exits_open,
    .sample = exits_sample,
    .close = exits_close,
    .prepare = exits_prepare,
    .descriptor = exits_descriptor,
    .drain = exits_drain,
    .describe = exits_describe,
};
