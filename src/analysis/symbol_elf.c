#include "analysis/symbol_elf.h"

#include <elfutils/libdwelf.h>
#include <link.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "base/quantity.h"

#define LARGEST_CONTENTS ((uint64_t)(4 * GIB))

enum { X86_JUMP = 0xe9, X86_JUMP_SIZE = 5 };

void build_id_format(char text[2 * LONGEST_BUILD_ID + 1], const void *bytes, size_t size)
{
    text[0] = '\0';
    for (size_t i = 0; i < MIN(size, LONGEST_BUILD_ID); i++)
        snprintf(text + 2 * i, 3, "%02x", ((const unsigned char *)bytes)[i]);
}

/* Reads a compressed section's header alone, where libelf would load the whole section. */
static uint64_t loaded_size(const struct elf_file *file, const GElf_Shdr *header)
{
    union {
        Elf32_Chdr narrow;
        Elf64_Chdr wide;
    } compression;

    if (header->sh_type == SHT_NOBITS)
        return 0;
    if (!(header->sh_flags & SHF_COMPRESSED) || file->image ||
        pread(file->descriptor, &compression, sizeof compression, (off_t)header->sh_offset) !=
            sizeof compression)
        return header->sh_size;
    return MAX(header->sh_size, gelf_getclass(file->elf) == ELFCLASS32 ? compression.narrow.ch_size
                                                                       : compression.wide.ch_size);
}

static bool is_within_limit(const struct elf_file *file)
{
    GElf_Shdr header;
    uint64_t room = LARGEST_CONTENTS;

    for (Elf_Scn *each = NULL;
         (each = elf_nextscn(file->elf, each)) && gelf_getshdr(each, &header);) {
        uint64_t size = loaded_size(file, &header);

        if (size > room)
            return false;
        room -= size;
    }
    return true;
}

static bool identify(struct elf_file *file)
{
    const void *id;

    if (elf_kind(file->elf) != ELF_K_ELF || !is_within_limit(file)) {
        elf_file_close(file);
        return false;
    }

    ssize_t size = dwelf_elf_gnu_build_id(file->elf, &id);
    if (size > 0)
        build_id_format(file->build_id, id, size);
    return true;
}

bool elf_file_open(struct elf_file *file, int descriptor)
{
    *file = (struct elf_file){ 0 };
    if (descriptor < 0)
        return false;
    elf_version(EV_CURRENT);
    if (fstat(descriptor, &file->status) != 0 ||
        !(file->elf = elf_begin(descriptor, ELF_C_READ, NULL))) {
        close(descriptor);
        return false;
    }
    file->descriptor = descriptor;
    return identify(file);
}

bool elf_file_open_vdso(struct elf_file *file)
{
    const ElfW(Ehdr) *header = (const void *)getauxval(AT_SYSINFO_EHDR);

    *file = (struct elf_file){ 0 };
    if (!header)
        return false;

    size_t size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
    file->image = memcpy(allocate(size, 1), header, size);
    elf_version(EV_CURRENT);
    file->elf = elf_memory(file->image, size);
    return identify(file);
}

void elf_file_close(struct elf_file *file)
{
    if (file->elf && !file->image)
        close(file->descriptor);
    elf_end(file->elf);
    free(file->image);
    *file = (struct elf_file){ 0 };
}

bool elf_file_changed(const struct elf_file *file)
{
    struct stat now;

    return file->elf && !file->image && fstat(file->descriptor, &now) == 0 &&
           (now.st_size != file->status.st_size || now.st_mtime != file->status.st_mtime ||
            now.st_mtim.tv_nsec != file->status.st_mtim.tv_nsec);
}

bool elf_file_ends_strings(const struct elf_file *file)
{
    size_t names;
    GElf_Shdr header;

    if (elf_getshdrstrndx(file->elf, &names) != 0)
        return false;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        const char *name =
            gelf_getshdr(section, &header) ? elf_strptr(file->elf, names, header.sh_name) : NULL;
        bool of_strings = name && (strstr(name, "debug_line_str") ||
                                   (strstr(name, "debug_str") && !strstr(name, "_offsets")));
        const Elf_Data *data = of_strings ? elf_getdata(section, NULL) : NULL;

        if (data && data->d_buf && data->d_size && ((const char *)data->d_buf)[data->d_size - 1])
            return false;
    }
    return true;
}

bool elf_file_has(const struct elf_file *file, const char *section)
{
    GElf_Shdr header;
    size_t names;

    if (elf_getshdrstrndx(file->elf, &names) != 0)
        return false;
    for (Elf_Scn *each = NULL;
         (each = elf_nextscn(file->elf, each)) && gelf_getshdr(each, &header);) {
        const char *name = elf_strptr(file->elf, names, header.sh_name);

        if (name && header.sh_type != SHT_NOBITS && strcmp(name, section) == 0)
            return true;
    }
    return false;
}

/* Of a function's aliases, the one that people call is exported, plain and short. */
static uint64_t preference(const GElf_Sym *symbol, const char *name)
{
    uint64_t exported = GELF_ST_BIND(symbol->st_info) != STB_LOCAL;

    return exported << 24 | (255 - MIN(strspn(name, "_"), 255)) << 16 |
           (65535 - strnlen(name, 65535));
}

static void add_symbol(struct symbol_table *table, const GElf_Sym *symbol, const char *name,
                       uint64_t start, uint64_t size)
{
    ARRAY_PUSH(
        &table->ranges,
        (struct range){ start, start + size, preference(symbol, name) << 32 | table->names.count });
    ARRAY_PUSH(&table->names, name);
}

/* Some of the x86 vDSO's functions only jump to a body that has no symbol. It gets theirs. */
static void name_jump_target(struct symbol_table *table, const struct elf_file *file,
                             const GElf_Sym *symbol, const char *name)
{
    Dwarf_CFI *tables = dwarf_getcfi_elf(file->elf);
    Dwarf_Frame *frame;
    Dwarf_Addr end;
    int32_t distance;
    uint64_t after = symbol->st_value + symbol->st_size;

    memcpy(&distance, file->image + after - sizeof distance, sizeof distance);
    for (end = after + distance; dwarf_cfi_addrframe(tables, end, &frame) == 0; free(frame))
        dwarf_frame_info(frame, NULL, &end, NULL);
    add_symbol(table, symbol, name, after + distance, end - (after + distance));
    dwarf_cfi_end(tables);
}

static bool only_jumps(const struct elf_file *file, const GElf_Sym *symbol)
{
    return file->image && symbol->st_size >= X86_JUMP_SIZE && symbol->st_size < 2 * X86_JUMP_SIZE &&
           ((const ElfW(Ehdr) *)file->image)->e_machine == EM_X86_64 &&
           (unsigned char)file->image[symbol->st_value + symbol->st_size - X86_JUMP_SIZE] ==
               X86_JUMP;
}

static void add_section(struct symbol_table *table, const struct elf_file *file, Elf_Data *data,
                        size_t names)
{
    GElf_Sym symbol;

    for (int i = 0; table->ranges.count < MOST_RANGES && gelf_getsym(data, i, &symbol); i++) {
        int type = GELF_ST_TYPE(symbol.st_info);

        if ((type != STT_FUNC && type != STT_GNU_IFUNC) || symbol.st_shndx == SHN_UNDEF)
            continue;

        const char *name = elf_strptr(file->elf, names, symbol.st_name);
        if (!name || !*name)
            continue;
        add_symbol(table, &symbol, name, symbol.st_value, symbol.st_size);
        if (only_jumps(file, &symbol))
            name_jump_target(table, file, &symbol, name);
    }
}

void symbol_table_add(struct symbol_table *table, const struct elf_file *file)
{
    GElf_Shdr header;

    for (Elf_Scn *each = NULL;
         (each = elf_nextscn(file->elf, each)) && gelf_getshdr(each, &header);)
        if (header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM)
            add_section(table, file, elf_getdata(each, NULL), header.sh_link);
    ranges_sort(&table->ranges);
}

const char *symbol_table_find(const struct symbol_table *table, uint64_t address)
{
    const struct range *range = ranges_find(&table->ranges, address);

    return range ? table->names.items[(uint32_t)range->value] : NULL;
}

void symbol_table_free(struct symbol_table *table)
{
    ARRAY_FREE(&table->ranges);
    ARRAY_FREE(&table->names);
}
