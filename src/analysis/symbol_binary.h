/*
 * A program or library with its debug files: the names and the unwinding rules for each offset in
 * it. It opens every file itself and does not use libdwfl, so nothing contacts a debuginfod server.
 */
#pragma once

#include "analysis/symbol_elf.h"
#include "analysis/symbol_source.h"
#include "analysis/unwind.h"

enum { BINARY_ROOTS = 3 };

struct binary;

/*
 * Takes over `file`, and leaves it closed. Debug files are looked for below each of the `roots`
 * that is not -1; they stay the caller's, and must outlive the result.
 */
struct binary *binary_create(struct elf_file *file, const char *path,
                             const int roots[BINARY_ROOTS]);
void binary_free(struct binary *binary);
const struct elf_file *binary_file(const struct binary *binary);

/* The binary owns the rule. NULL if it has none for this offset. */
const struct unwind_rule *binary_rule(struct binary *binary, uint64_t offset);
/* As source_find(), but each frame has a `symbol`, which may be mangled. 0 if nothing is known. */
size_t binary_find(struct binary *binary, uint64_t offset,
                   struct source_frame frames[MOST_INLINED]);
