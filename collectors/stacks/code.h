/*
 * Where the code of each of a profile's mappings comes from: a binary, a just-in-time compiler or
 * the kernel. Naming is costly, so it is put off until a report is wanted.
 */
#pragma once

#include "analysis/kallsyms.h"
#include "analysis/symbol_demangle.h"
#include "analysis/symbol_jit.h"
#include "collectors/stacks/binaries.h"

/* Who a process is within its own namespaces, which tells what perf-PID.map is its own. */
struct process_identity {
    int root;
    pid_t inner_pid;
    uid_t user;
};

struct jit {
    struct process_identity owner;
    int descriptor;
    off_t seen, consumed; /* its size when last read, and the end of its last whole line */
    unsigned round;       /* of naming, in which it was last read */
    struct jit_names names;
};

struct origin {
    struct binary *binary;
    struct jit *jit;
};

/* A kernel as a file recorded it. The reference is a symbol, whose address moves at each boot. */
struct recorded_kernel {
    const char *build_id, *reference;
    uint64_t reference_address, start, end;
};

struct code {
    struct profile *profile;
    struct binaries binaries;
    ARRAY(struct origin) origins; /* one for each mapping */
    struct map mappings;
    uint32_t kernel_mapping;

    struct recorded_kernel recorded;
    struct kallsyms *kernel;
    uint64_t kernel_shift;
    bool kernel_opened;

    struct demangler demangler;
    struct buffer name;
    uint32_t named;
    unsigned round;
};

/* As binaries_open(). The profile has no mappings yet. */
bool code_open(struct code *code, struct host *host, struct profile *profile, bool live,
               const char *symfs, struct error *error);
void code_close(struct code *code);

/* Returns a mapping, or NO_MAPPING for memory that no file backs. */
uint32_t code_add_file(struct code *code, const struct mapped_file *mapped);
/* One mapping stands for all of a process's generated code. */
uint32_t code_add_jit(struct code *code, struct process_identity owner);
/* Makes that mapping cover the address. */
void code_extend_jit(struct code *code, uint32_t mapping, uint64_t address);
/* NULL if there is no rule. */
const struct unwind_rule *code_rule(struct code *code, uint32_t mapping, uint64_t address);

/* Names the locations that have no name yet. `report` may be NULL. */
void code_name_locations(struct code *code, progress_report *report);
