/* Source lines and inlined calls by address, from DWARF. Units are indexed when first needed. */
#pragma once

#include <elfutils/libdw.h>

#include "analysis/symbol_ranges.h"

enum { MOST_INLINED = 64 };

/* The texts belong to the Dwarf, and each may be NULL. */
struct source_frame {
    const char *name, *symbol, *file;
    uint32_t line;
};

struct source;

/* `dwarf` stays the caller's, and must outlive the result. */
struct source *source_open(Dwarf *dwarf);
void source_close(struct source *source);

/* Fills in the functions at an address, innermost first, and returns how many there are. */
size_t source_find(struct source *source, uint64_t address,
                   struct source_frame frames[MOST_INLINED]);
