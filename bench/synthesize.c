/*
 * synthesize PATH THREADS SAMPLES [unclosed | FRAMES_PER_CHUNK]: records an invented machine, one
 * sample a second from 2026-03-01T00:00:00Z, and always the same. A tenth of its threads are busy
 * in each second.
 *
 * It has 4 CPUs and 16 GiB, and processes of 10 threads. At these shares of the way through:
 *
 *   13.2%   the thread `compactor` takes a whole CPU; in a day, that is at 03:10
 *   25%     the mark `deploy` is set
 *   40%     a minute of samples is missing
 *   60%     the thread `backup` writes 200 MiB a second
 *   80%     the thread `indexer` takes 80% of a CPU
 *   90%     it reboots
 *
 * Each burst lasts a 720th of the whole, and at least one sample. The process `leaky` grows.
 */
#include <err.h>
#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "cli/collection.h"
#include "store/ring.h"
#include "store/writer.h"

#define START (INT64_C(1772323200) * SECOND)
#define MEMORY (16 * GIB)

enum { CPUS = 4, THREADS_EACH = 10, FIRST_PID = 1000, TICK_RATE = 100, SERVICES = 3 };
enum role { COMPACTOR = 1, BACKUP, INDEXER, ROLES };
enum counter { CPU, CPU_WAIT, CPU_USER, SLEEPS, FAULTS, WRITTEN, COUNTERS };

static const char *const role_names[] = { "leaky", "compactor", "backup", "indexer" };
static const char *const counter_names[] = { "cpu",          "cpu_wait",
                                             "cpu_user",     "switches_voluntary",
                                             "faults_minor", "io_write" };
static const char *const services[SERVICES] = { "/db.service", "/web.service", "/batch.service" };

struct machine {
    struct frame *frame;
    int64_t threads, samples, now; /* `now` counts samples */
    uint64_t random;
    int counters[COUNTERS];
};

static double random_share(struct machine *machine)
{
    machine->random = machine->random * 6364136223846793005 + 1442695040888963407;
    return (double)(machine->random >> 40) / (1 << 24);
}

static bool is_at(const struct machine *machine, double share, int64_t length)
{
    int64_t first = (int64_t)(share * (double)machine->samples);

    return machine->now >= first && machine->now < first + length;
}

/* Amounts are in the metric's unit, and in seconds for a share of time. */
static void grow_column(struct table *table, uint32_t row, int column, double amount)
{
    if (column != NO_COLUMN && amount > 0)
        cell_store(table, row, column,
                   cell_number(table, row, column, 0) +
                       llround(amount / table_metric(table, column)->scale),
                   table->frame->stamp.interval);
}

static void grow(struct table *table, uint32_t row, const char *name, double amount)
{
    grow_column(table, row, table_column(table, name), amount);
}

static void set(struct table *table, uint32_t row, const char *name, double value)
{
    int column = table_column(table, name);

    if (column != NO_COLUMN)
        cell_set(table, row, column, llround(value / table_metric(table, column)->scale));
}

static void set_text(struct table *table, uint32_t row, const char *name, const char *text)
{
    cell_set_text(table, row, table_column(table, name), text);
}

/* Its counters start at zero. */
static uint32_t add_row(struct table *table, int64_t id, uint32_t owner)
{
    uint32_t row = table_add(table, KEY(id, table->frame->stamp.wall / SECOND), owner, ROW_ADDED);

    for (size_t column = 0; column < table->frame->schema.metrics[table->entity].count; column++)
        if (table_metric(table, (int)column)->kind == COUNTER)
            cell_set(table, row, (int)column, 0);
    return row;
}

static void add_process(struct table *processes, int64_t number)
{
    int64_t pid = FIRST_PID + number * THREADS_EACH;
    uint32_t row = add_row(processes, pid, NO_ROW);
    char *command =
        format_text("/usr/bin/%s --shard %lld", number ? "server" : "leaky", (long long)number);

    set(processes, row, "pid", (double)pid);
    set(processes, row, "ppid", 1);
    set(processes, row, "uid", 100);
    set(processes, row, "age", 1);
    set(processes, row, "threads", THREADS_EACH);
    set(processes, row, "mem_rss", (double)(8 * MIB + number * 4 * KIB));
    set_text(processes, row, "user", "service");
    set_text(processes, row, "cmdline", command);
    set_text(processes, row, "cgroup", services[number % SERVICES]);
    set_text(processes, row, "cgroup_paths", services[number % SERVICES]);
    free(command);
}

/* Rows are added in order to empty tables, so their numbers follow from the threads'. */
static void boot(struct machine *machine)
{
    struct table *tables = machine->frame->tables, *threads = &tables[ENTITY_THREAD];

    for (int entity = 0; entity < ENTITY_COUNT; entity++)
        TABLE_EACH(row, &tables[entity])
            table_remove(&tables[entity], row);
    frame_settle(machine->frame);
    add_row(&tables[ENTITY_HOST], 0, NO_ROW);
    set_text(&tables[ENTITY_HOST], HOST_ROW, "hostname", "synthetic");
    set(&tables[ENTITY_HOST], HOST_ROW, "uptime", 0);
    set(&tables[ENTITY_HOST], HOST_ROW, "cpus", CPUS);
    set(&tables[ENTITY_HOST], HOST_ROW, "tasks", (double)machine->threads);
    set(&tables[ENTITY_HOST], HOST_ROW, "mem_total", MEMORY);
    set_text(&tables[ENTITY_DISK], add_row(&tables[ENTITY_DISK], 0, NO_ROW), "disk", "vda");
    set_text(&tables[ENTITY_CGROUP], add_row(&tables[ENTITY_CGROUP], 0, NO_ROW), "cgroup", "/");
    for (int i = 0; i < SERVICES; i++)
        set_text(&tables[ENTITY_CGROUP], add_row(&tables[ENTITY_CGROUP], i + 1, 0), "cgroup",
                 services[i]);
    for (int64_t i = 0; i < machine->threads; i++) {
        if (i % THREADS_EACH == 0)
            add_process(&tables[ENTITY_PROCESS], i / THREADS_EACH);

        uint32_t row = add_row(threads, FIRST_PID + i, i / THREADS_EACH);
        set(threads, row, "tid", (double)(FIRST_PID + i));
        set(threads, row, "age", 1);
        set(threads, row, "nice", 0);
        set_text(threads, row, "comm",
                 i < ROLES          ? role_names[i]
                 : i % THREADS_EACH ? "worker"
                                    : "server");
        set_text(threads, row, "state", "S");
    }
}

struct work {
    double cpu, written;
};

static struct work work_of(struct machine *machine, int64_t thread)
{
    int64_t burst = MAX(machine->samples / 720, 1);

    if (thread == COMPACTOR && is_at(machine, 0.132, burst))
        return (struct work){ 1, 0 };
    if (thread == BACKUP && is_at(machine, 0.6, burst))
        return (struct work){ 0.05, 200 * MIB };
    if (thread == INDEXER && is_at(machine, 0.8, burst))
        return (struct work){ 0.8, 0 };
    return (struct work){ random_share(machine) < 0.1
                              ? random_share(machine) * MIN(4 / (double)machine->threads, 0.02)
                              : 0,
                          0 };
}

static void run_thread(struct machine *machine, uint32_t row, struct work work)
{
    const double amounts[COUNTERS] = {
        [CPU] = work.cpu,
        [CPU_WAIT] = work.cpu * random_share(machine) / 10,
        [CPU_USER] = work.cpu,
        [SLEEPS] = 1 + 50 * random_share(machine),
        [FAULTS] = 10 * random_share(machine),
        [WRITTEN] = work.written,
    };

    for (int i = 0; i < COUNTERS; i++)
        grow_column(&machine->frame->tables[ENTITY_THREAD], row, machine->counters[i], amounts[i]);
}

static void account(struct table *table, uint32_t row, struct work work)
{
    grow(table, row, "cpu", work.cpu);
    grow(table, row, "io_write", work.written);
}

static void run_second(struct machine *machine)
{
    struct table *tables = machine->frame->tables, *host = &tables[ENTITY_HOST];
    struct stamp *stamp = &machine->frame->stamp;
    struct work all = { 0 }, by_service[SERVICES] = { 0 };
    int process_cpu = table_column(&tables[ENTITY_PROCESS], "cpu");
    double seconds = clock_seconds(stamp->interval),
           leaked = 4.0 * GIB * (double)machine->now / (double)machine->samples;

    for (uint32_t row = 0; row < machine->threads; row++) {
        struct work work = work_of(machine, row),
                    *service = &by_service[row / THREADS_EACH % SERVICES];

        if (work.cpu == 0)
            continue;
        run_thread(machine, row, work);
        grow_column(&tables[ENTITY_PROCESS], row / THREADS_EACH, process_cpu, work.cpu);
        *service = (struct work){ service->cpu + work.cpu, service->written + work.written };
        all = (struct work){ all.cpu + work.cpu, all.written + work.written };
    }
    for (int i = 0; i < SERVICES; i++)
        account(&tables[ENTITY_CGROUP], i + 1, by_service[i]);
    account(&tables[ENTITY_CGROUP], 0, all);
    grow(&tables[ENTITY_DISK], 0, "io_write", all.written);
    grow(host, HOST_ROW, "io_write", all.written);
    grow(host, HOST_ROW, "time_user", all.cpu);
    grow(host, HOST_ROW, "time_idle", CPUS * seconds - all.cpu);
    set(host, HOST_ROW, "mem_used", 2.0 * GIB + leaked);
    set(&tables[ENTITY_PROCESS], 0, "mem_rss", 8.0 * MIB + leaked);
    stamp->load[RESOURCE_CPU] = (float)(100 * all.cpu / seconds / CPUS);
    stamp->load[RESOURCE_MEMORY] = (float)(100 * (2.0 * GIB + leaked) / MEMORY);
    stamp->load[RESOURCE_BLOCK] = (float)(all.written / seconds);
}

static void take_sample(struct machine *machine, struct encoder *encoder, struct buffer *out)
{
    struct frame *frame = machine->frame;
    struct stamp *stamp = &frame->stamp;
    bool gap = is_at(machine, 0.4, 1);

    if (!machine->now || is_at(machine, 0.9, 1)) {
        *stamp = (struct stamp){ .wall = machine->now ? stamp->wall + 2 * MINUTE : START,
                                 .boot = MINUTE,
                                 .flags = STAMP_START,
                                 .load = { NAN, NAN, NAN } };
        boot(machine);
        frame_settle(frame);
        encoder_cut(encoder);
        encoder_prepare(encoder, frame);
    } else {
        encoder_prepare(encoder, frame);
        stamp->sequence++;
        stamp->interval = gap ? MINUTE + SECOND : SECOND;
        stamp->flags = gap ? STAMP_GAP : 0;
        stamp->wall += stamp->interval;
        stamp->boot += stamp->interval;
        run_second(machine);
    }
    encoder_write(encoder, frame, out);
    frame_settle(frame);
    if (is_at(machine, 0.25, 1)) {
        struct buffer payload = { 0 };

        note_write(&payload, &(struct note){ NOTE_MARK, stamp->wall, "deploy" });
        encoder_add(encoder, RECORD_NOTE, &payload, out);
        buffer_free(&payload);
    }
}

static bool record(struct machine *machine, const char *path, bool closed, unsigned chunk,
                   struct error *error)
{
    struct encoder *encoder = encoder_create((struct chunk_limits){ .frames = chunk });
    struct ring *ring = ring_create(0, error);
    struct writer *writer = ring ? writer_open(path, (struct writer_settings){ 0 }, error) : NULL;
    struct buffer records = { 0 };
    int64_t position = 0;
    bool good = writer;

    for (; good && machine->now < machine->samples; machine->now++) {
        buffer_clear(&records);
        take_sample(machine, encoder, &records);
        ring_append(ring, records.data, records.length);
        good = writer_copy(writer, ring_tape(ring), &position, TAPE_END, error);
    }
    /* After a failure a writer adds nothing, which leaves the file as kill -9 would. */
    good = writer_close(writer, good && closed, error) || (good && !closed);
    buffer_free(&records);
    ring_free(ring);
    encoder_free(encoder);
    return good;
}

int main(int argc, char **argv)
{
    struct machine machine = { 0 };
    struct error error;
    bool closed = argc != 5 || strcmp(argv[4], "unclosed") != 0;
    int64_t chunk = FRAMES_PER_CHUNK;

    if (argc < 4 || argc > 5)
        errx(2, "usage: synthesize PATH THREADS SAMPLES [unclosed | FRAMES_PER_CHUNK]");
    if ((argc == 5 && closed && !parse_integer(argv[4], 1, LONGEST_CHUNK, &chunk, &error)) ||
        !parse_integer(argv[2], THREADS_EACH, MOST_ROWS / 2, &machine.threads, &error) ||
        !parse_integer(argv[3], 20, INT32_MAX, &machine.samples, &error))
        errx(2, "%s", error.message);
    machine.frame = frame_create();
    machine.frame->schema.ticks_per_second = TICK_RATE;
    machine.frame->schema.page_size = 4 * KIB;
    collection_describe(&machine.frame->schema);
    for (int i = 0; i < COUNTERS; i++)
        machine.counters[i] = table_column(&machine.frame->tables[ENTITY_THREAD], counter_names[i]);

    bool good = record(&machine, argv[1], closed, (unsigned)chunk, &error);
    frame_free(machine.frame);
    if (!good)
        errx(1, "%s", error.message);
    return 0;
}
