/*
 * Finds the file behind a mapping, in whatever root its process has, and keeps it open, so that it
 * can be read after the process, the container or the file's name is gone.
 */
#pragma once

#include "analysis/profile.h"
#include "analysis/symbol_binary.h"
#include "base/host.h"
#include "base/maps.h"

/* Owns the binaries and the descriptors that its functions return. */
struct binaries {
    struct host *host;
    struct profile *profile;
    bool live;
    int symfs, perf_cache; /* folders, or -1 */
    struct map roots, by_identity;
    ARRAY(struct binary *) all;
};

/* `symfs` may be NULL. Close it whether or not this succeeds. */
bool binaries_open(struct binaries *binaries, struct host *host, struct profile *profile, bool live,
                   const char *symfs, struct error *error);
void binaries_close(struct binaries *binaries);

/* The root folder of a running thread, or -1. */
int binaries_root(struct binaries *binaries, pid_t tid);

struct mapped_file {
    struct maps_entry entry;
    const char *build_id; /* as recorded, or "" */
    pid_t tid;
    int root;
};

/* NULL if the very file that was mapped cannot be found, or is no ELF file. */
struct binary *binaries_find(struct binaries *binaries, const struct mapped_file *mapped);
/* Opens what `perf record` kept of a build, such as its "elf" or "kallsyms". The caller closes it.
 */
int binaries_open_cached(const struct binaries *binaries, const char *build_id, const char *name);
