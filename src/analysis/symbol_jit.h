/* The names that a just-in-time compiler gives its code, in lines of "START SIZE NAME". */
#pragma once

#include "analysis/symbol_ranges.h"
#include "base/buffer.h"

/* Zeroed is empty. */
struct jit_names {
    range_table ranges;
    struct buffer names;
};

/* Adds the whole lines of `text`, and returns the bytes that they took. Later lines win. */
size_t jit_names_add(struct jit_names *jit, const char *text, size_t size);
/* NULL if there is none. The name lasts until more are added. */
const char *jit_names_find(const struct jit_names *jit, uint64_t address);
void jit_names_free(struct jit_names *jit);
