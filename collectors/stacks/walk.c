#include "collectors/stacks/walk.h"

enum { MOST_FRAMES = 1024 };

struct walk {
    struct tracker *tracker;
    struct tracked_process *process;
};

static void push(struct walk *walk, uint32_t mapping, uint64_t address, bool returns)
{
    ARRAY_PUSH(&walk->tracker->frames,
               profile_add_location(walk->tracker->profile, mapping, address, returns));
}

/* Returns the frame's mapping. A return address outside any code is no frame, and is left out. */
static uint32_t push_user(struct walk *walk, uint64_t address, bool returns)
{
    struct tracked_process *process = walk->process;
    const struct range *region = ranges_find(&process->regions, address - returns);
    uint32_t mapping = region ? (uint32_t)region->value : NO_MAPPING;

    if (region && mapping == NO_MAPPING) {
        if (process->jit_mapping == UNASSIGNED)
            process->jit_mapping = code_add_jit(&walk->tracker->code, process->identity);
        mapping = process->jit_mapping;
        code_extend_jit(&walk->tracker->code, mapping, address - returns);
    }
    if (region || (address && !returns))
        push(walk, mapping, address, returns);
    return mapping;
}

/* The frames that the kernel found. Each context starts with the very instruction that ran. */
static bool follow_chain(struct walk *walk, const struct perf_record *record, bool *has_user)
{
    uint64_t context = PERF_CONTEXT_USER;
    bool returns = false;

    for (size_t i = 0; i < MIN(record->depth, MOST_FRAMES); i++) {
        uint64_t address = record->chain[i];

        if (address >= PERF_CONTEXT_MAX) {
            context = address;
        } else if (context == PERF_CONTEXT_KERNEL && address) {
            push(walk, walk->tracker->code.kernel_mapping, address, returns);
        } else if (context == PERF_CONTEXT_USER && address) {
            *has_user = true;
            if (push_user(walk, address, returns) == NO_MAPPING)
                return false;
        }
        returns = address < PERF_CONTEXT_MAX;
    }
    return record->depth <= MOST_FRAMES;
}

static bool unwind(struct walk *walk, const struct perf_record *record, uint64_t register_mask)
{
    struct tracker *tracker = walk->tracker;
    enum unwind_result result = UNWIND_STEPPED;
    struct unwind_cursor cursor;

    unwind_begin(&cursor, record->registers, register_mask,
                 bytes_of(record->stack, record->stack_size));
    while (result == UNWIND_STEPPED && tracker->frames.count < MOST_FRAMES) {
        uint64_t address = cursor.registers[UNWIND_PC];
        uint32_t mapping = push_user(walk, address, cursor.returns);

        if (mapping == NO_MAPPING || record->registers_abi != PERF_SAMPLE_REGS_ABI_64)
            return false;
        result = unwind_step(&cursor, code_rule(&tracker->code, mapping, address - cursor.returns));
    }
    return result == UNWIND_FINISHED;
}

/* For an event that was recorded without call chains. */
static void push_instruction(struct walk *walk, const struct perf_record *record)
{
    int mode = record->header->misc & PERF_RECORD_MISC_CPUMODE_MASK;

    if (mode == PERF_RECORD_MISC_KERNEL && record->ip)
        push(walk, walk->tracker->code.kernel_mapping, record->ip, false);
    else if (mode == PERF_RECORD_MISC_USER)
        push_user(walk, record->ip, false);
}

uint32_t walk_sample(struct tracker *tracker, const struct perf_record *record,
                     uint64_t register_mask)
{
    struct walk walk = { tracker, tracker_process(tracker, record->pid, record->tid) };
    uint32_t task = tracker_task(tracker, walk.process, record->tid);
    bool has_user = false;

    tracker->frames.count = 0;

    bool whole = follow_chain(&walk, record, &has_user);
    if (!has_user && record->registers_abi && register_mask)
        whole = unwind(&walk, record, register_mask);
    if (!tracker->frames.count)
        push_instruction(&walk, record);
    if (!whole || !tracker->frames.count)
        ARRAY_PUSH(&tracker->frames, tracker->incomplete_label);
    return profile_add_stack(tracker->profile, task, tracker->frames.items, tracker->frames.count);
}

uint32_t walk_label(struct tracker *tracker, pid_t pid, pid_t tid, const char *label)
{
    uint32_t location = profile_add_label(tracker->profile, label);

    return profile_add_stack(tracker->profile,
                             tracker_task(tracker, tracker_process(tracker, pid, tid), tid),
                             &location, 1);
}

void walk_count(struct tracker *tracker, uint32_t stack, int64_t weight)
{
    struct profile *profile = tracker->profile;
    const struct profile_stack *counted = &profile->stacks.items[stack];

    profile->incomplete += profile->frames.items[counted->first_frame + counted->depth - 1] ==
                           tracker->incomplete_label;
    profile_weigh(profile, stack, 1, weight);
}
