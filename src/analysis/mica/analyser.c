#include "analysis/mica/analyser.h"

#include "analysis/mica/branches.h"
#include "analysis/mica/parallelism.h"
#include "analysis/mica/reuse.h"

enum { MOST_USES = 127 };

struct thread {
    struct parallelism parallelism;
    uint64_t branch_history, instructions;
    struct produced {
        uint64_t by; /* the instruction's number, from 1 */
        unsigned uses;
    } values[MOST_REGISTERS];
    struct map last_bytes; /* of the last access by each static operand, and by any */
};

struct analyser {
    struct mica_counts counts;
    struct map threads;
    struct branches branches;
    struct reuse reuse;
    struct map touched; /* KEY(unit, enum footprint) */
};

struct analyser *analyser_create(void)
{
    return NEW(struct analyser);
}

static void free_thread(struct thread *thread)
{
    if (!thread)
        return;
    parallelism_free(&thread->parallelism);
    map_free(&thread->last_bytes);
    free(thread);
}

void analyser_free(struct analyser *analyser)
{
    if (!analyser)
        return;
    MAP_EACH(entry, &analyser->threads)
        free_thread(entry->pointer);
    map_free(&analyser->threads);
    branches_free(&analyser->branches);
    reuse_free(&analyser->reuse);
    map_free(&analyser->touched);
    free(analyser);
}

static void count_mix(const struct instruction *instruction, struct mica_counts *counts)
{
    for (int group = 0; group < GROUP_COUNT; group++)
        counts->groups[group] += instruction->groups >> group & 1;
    counts->groups[GROUP_OTHER] += !(instruction->groups & ((1 << GROUP_OTHER) - 1));
}

static void count_registers(struct thread *thread, const struct instruction *instruction,
                            struct mica_counts *counts)
{
    uint64_t now = ++thread->instructions;

    for (uint64_t set = instruction->reads; set;) {
        struct produced *value = &thread->values[take_register(&set)];

        counts->register_reads++;
        value->uses += value->uses < MOST_USES;
        for (int age = 0; value->by && age < AGE_COUNT; age++)
            counts->ages[age] += now - value->by <= UINT64_C(1) << age;
    }
    for (uint64_t set = instruction->writes; set;) {
        struct produced *value = &thread->values[take_register(&set)];

        counts->register_uses += value->uses;
        *value = (struct produced){ .by = now };
    }
}

static void count_stride(struct thread *thread, struct key source, const struct access *access,
                         struct stride_counts *counts)
{
    size_t sources = thread->last_bytes.count;
    uint64_t *last = &map_put(&thread->last_bytes, source)->number;

    if (thread->last_bytes.count == sources) {
        uint64_t stride = MAX(access->address, *last) - MIN(access->address, *last);

        counts->measured++;
        for (int bucket = 0; bucket < STRIDE_COUNT; bucket++)
            counts->within[bucket] += stride <= stride_limit(bucket);
    }
    *last = access->address + access->size - 1;
}

static void count_strides(struct thread *thread, const struct instruction *instruction, int operand,
                          enum direction direction, struct mica_counts *counts)
{
    const struct access *access = &instruction->accesses[operand];

    counts->accesses[direction]++;
    count_stride(thread, KEY(instruction->address, (operand + 1) * DIRECTION_COUNT + direction),
                 access, &counts->strides[direction][LOCAL]);
    count_stride(thread, KEY(0, direction), access, &counts->strides[direction][GLOBAL]);
}

static void count_footprint(struct analyser *analyser, enum footprint kind, struct units units)
{
    size_t before = analyser->touched.count;

    for (uint64_t unit = units.first; unit <= units.last; unit++)
        map_put(&analyser->touched, KEY(unit, kind));
    analyser->counts.footprints[kind] += analyser->touched.count - before;
}

static void count_reuse(struct analyser *analyser, struct units blocks)
{
    for (uint64_t block = blocks.first; block <= blocks.last; block++) {
        uint64_t distance = reuse_touch(&analyser->reuse, block);
        int magnitude = 63 - __builtin_clzll(distance | 1);

        analyser->counts.block_reads++;
        if (distance == REUSE_COLD)
            analyser->counts.cold++;
        else
            analyser->counts.reuses[MIN(magnitude, REUSE_COUNT - 1)]++;
    }
}

static void count_access(struct analyser *analyser, struct thread *thread,
                         const struct instruction *instruction, int operand)
{
    const struct access *access = &instruction->accesses[operand];
    struct units blocks = units_of(access->address, access->size, BLOCK_BITS);

    count_footprint(analyser, DATA_BLOCKS, blocks);
    count_footprint(analyser, DATA_PAGES, units_of(access->address, access->size, PAGE_BITS));
    if (access->reads) {
        count_strides(thread, instruction, operand, READING, &analyser->counts);
        count_reuse(analyser, blocks);
    }
    if (access->writes)
        count_strides(thread, instruction, operand, WRITING, &analyser->counts);
}

void analyser_add(struct analyser *analyser, int thread, const struct instruction *instruction)
{
    struct map_entry *entry = map_put(&analyser->threads, KEY(thread, 0));
    struct mica_counts *counts = &analyser->counts;

    if (!entry->pointer)
        entry->pointer = NEW(struct thread);

    struct thread *state = entry->pointer;
    counts->instructions++;
    counts->incomplete += instruction->incomplete;
    count_mix(instruction, counts);
    count_registers(state, instruction, counts);
    parallelism_add(&state->parallelism, instruction, counts);
    branches_add(&analyser->branches, instruction, &state->branch_history, counts);
    count_footprint(analyser, CODE_BLOCKS,
                    units_of(instruction->address, instruction->length, BLOCK_BITS));
    count_footprint(analyser, CODE_PAGES,
                    units_of(instruction->address, instruction->length, PAGE_BITS));
    for (int operand = 0; operand < instruction->access_count; operand++)
        count_access(analyser, state, instruction, operand);
}

void analyser_end_thread(struct analyser *analyser, int thread)
{
    free_thread(map_get(&analyser->threads, KEY(thread, 0)));
    map_remove(&analyser->threads, KEY(thread, 0));
}

void analyser_end_burst(struct analyser *analyser, int thread)
{
    struct thread *state = map_get(&analyser->threads, KEY(thread, 0));

    /* A window is a large part of a burst, so leaving it out would overstate parallelism. */
    if (state)
        parallelism_drain(&state->parallelism, &analyser->counts);
    analyser_end_thread(analyser, thread);
    reuse_free(&analyser->reuse);
}

const struct mica_counts *analyser_counts(const struct analyser *analyser)
{
    return &analyser->counts;
}

void analyser_next_interval(struct analyser *analyser)
{
    analyser->counts = (struct mica_counts){ 0 };
    map_clear(&analyser->touched);
}
