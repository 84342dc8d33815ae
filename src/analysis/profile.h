/*
 * A profile: distinct call stacks, each with the weight that it gathered. It owns all that is in
 * it, and its parts refer to each other by index. Zeroed is empty.
 */
#pragma once

#include <sys/types.h>

#include "base/buffer.h"
#include "base/intern.h"

#define NO_MAPPING UINT32_MAX

enum profile_unit { PROFILE_COUNT, PROFILE_NANOSECONDS, PROFILE_BYTES };

/* What kind of code a function is, which decides its colour. */
enum code_kind { CODE_USER, CODE_INLINED, CODE_KERNEL, CODE_JIT, CODE_LABEL };

struct profile_mapping {
    uint64_t start, end, offset;
    const char *path, *build_id; /* "" where there is none */
    enum code_kind kind;
};

/* One function at a location. The texts are "" where they are not known. */
struct profile_line {
    const char *name, *symbol, *file;
    uint32_t number;
    enum code_kind kind;
};

struct profile_location {
    uint64_t address;
    uint32_t mapping;
    bool returns;                    /* a return address, so the call is just before it */
    uint32_t first_line, line_count; /* innermost first; none until the location is named */
};

/* One thread under one name. `image` tells address spaces apart, as an exec keeps the pid. */
struct profile_task {
    pid_t pid, tid;
    uint32_t image;
    const char *process, *thread, *cgroup; /* the cgroup is NULL if unknown */
};

struct profile_stack {
    uint32_t task, depth;
    size_t first_frame;      /* leaf first */
    int64_t samples, weight; /* reports leave out a stack that weighs nothing */
};

struct profile {
    const char *weight_name;
    enum profile_unit unit;
    int64_t period;          /* the weight of a usual sample, or 0 */
    int64_t start, duration; /* the start is wall time, or 0 if unknown */
    int64_t total;           /* the sum of all weights */
    int64_t samples, lost, incomplete;
    bool by_name; /* reports sum the processes that share a name */

    ARRAY(struct profile_mapping) mappings;
    ARRAY(struct profile_location) locations;
    ARRAY(struct profile_line) lines;
    ARRAY(struct profile_task) tasks;
    ARRAY(struct profile_stack) stacks;
    ARRAY(uint32_t) frames; /* locations */
    ARRAY(const char *) notes;

    struct pool texts;
    struct map location_index, task_index, stack_index;
};

/* Hears how far long work on a profile has come. */
typedef void progress_report(const char *what, double percent);

void profile_free(struct profile *profile);
/* Makes a copy that shares nothing with the original, and is only for reading. */
void profile_copy(struct profile *copy, const struct profile *profile);

/* The profile's own copy. Equal texts have one address. */
const char *profile_text(struct profile *profile, const char *text);
/* Adds a remark on what the profile lacks, unless it is there already. */
void profile_note(struct profile *profile, const char *format, ...) PRINTF(2, 3);

/* These copy the texts, find or add the part, and return its index. Mappings are always added. */
uint32_t profile_add_mapping(struct profile *profile, struct profile_mapping mapping);
uint32_t profile_add_task(struct profile *profile, struct profile_task task);
uint32_t profile_add_location(struct profile *profile, uint32_t mapping, uint64_t address,
                              bool returns);
/* A location that is no code but a remark, such as "[incomplete]". */
uint32_t profile_add_label(struct profile *profile, const char *label);
uint32_t profile_add_stack(struct profile *profile, uint32_t task, const uint32_t *locations,
                           size_t depth);

/* Names a location. Give all its lines, innermost first, before those of any other. */
void profile_add_line(struct profile *profile, uint32_t location, struct profile_line line);
/* `weight` is negative for what is given back. */
void profile_weigh(struct profile *profile, uint32_t stack, int64_t samples, int64_t weight);

static inline const struct profile_location *
profile_frame(const struct profile *profile, const struct profile_stack *stack, size_t depth)
{
    return &profile->locations.items[profile->frames.items[stack->first_frame + depth]];
}

/* Appends a weight as people read it: 1.25s, 12.0M or 417. */
void profile_format_weight(struct buffer *out, enum profile_unit unit, int64_t weight);
/* Appends one line with the total and the counts of samples, lost events and incomplete stacks. */
void profile_summarize(struct buffer *out, const struct profile *profile);
