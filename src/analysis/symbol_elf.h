/*
 * One ELF file: its identity, segments and symbol table. It is read and never mapped, so its owner
 * cannot bring hptop down by truncating it.
 */
#pragma once

#include <gelf.h>
#include <sys/stat.h>

#include "analysis/symbol_ranges.h"
#include "base/buffer.h"

enum { LONGEST_BUILD_ID = 64 };

/* Zeroed is closed. */
struct elf_file {
    Elf *elf;
    int descriptor;
    char *image; /* in place of a descriptor */
    struct stat status;
    char build_id[2 * LONGEST_BUILD_ID + 1]; /* hexadecimal, or "" */
};

/* Takes over the descriptor, which may be -1. False if it is no ELF file or unpacks to over 4 GiB.
 */
bool elf_file_open(struct elf_file *file, int descriptor);
/* The vDSO of this process, which is that of every 64-bit process on the machine. */
bool elf_file_open_vdso(struct elf_file *file);
void elf_file_close(struct elf_file *file);

/* Whether it was written to since it was opened. Deleting or renaming it is no change. */
bool elf_file_changed(const struct elf_file *file);
/* Whether it has a section of that name, with contents. */
bool elf_file_has(const struct elf_file *file, const char *section);
/* Whether each of DWARF's sections of strings ends with a NUL. */
bool elf_file_ends_strings(const struct elf_file *file);

/* Writes an identifier of `size` bytes as struct elf_file has it. */
void build_id_format(char text[2 * LONGEST_BUILD_ID + 1], const void *bytes, size_t size);

/* Zeroed is empty. */
struct symbol_table {
    range_table ranges;
    ARRAY(const char *) names; /* they belong to the files */
};

/* Adds the functions of a file's full and dynamic tables. */
void symbol_table_add(struct symbol_table *table, const struct elf_file *file);
/* NULL if no function holds the address. */
const char *symbol_table_find(const struct symbol_table *table, uint64_t address);
void symbol_table_free(struct symbol_table *table);
