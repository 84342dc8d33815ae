#include "collectors/syscalls/function.h"

#include <ctype.h>
#include <string.h>

#include "base/words.h"
#include "config.h"

bool function_is_plain(const char *name)
{
    if (!*name || isdigit((unsigned char)*name))
        return false;
    while (isalnum((unsigned char)*name) || *name == '_' || *name == '.')
        name++;
    return !*name;
}

#ifdef HAVE_DW
#include <gelf.h>

/* In a symbol's version, the mark of one that only old programs are linked to. */
enum { VERSION_HIDDEN = 0x8000 };

static Elf_Data *find_section(Elf *elf, unsigned type, GElf_Shdr *header)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, header) && header->sh_type == type)
            return elf_getdata(section, NULL);
    return NULL;
}

static bool find_symbol(Elf *elf, unsigned table, struct nearest *wanted, GElf_Sym *symbol)
{
    GElf_Shdr header;
    Elf_Data *versions = table == SHT_DYNSYM ? find_section(elf, SHT_GNU_versym, &header) : NULL;
    Elf_Data *symbols = find_section(elf, table, &header);

    for (int i = 0; symbols && gelf_getsym(symbols, i, symbol); i++) {
        const char *name = elf_strptr(elf, header.sh_link, symbol->st_name);
        unsigned type = GELF_ST_TYPE(symbol->st_info);
        GElf_Versym version;

        if (!name || symbol->st_shndx == SHN_UNDEF || (type != STT_FUNC && type != STT_GNU_IFUNC) ||
            (versions && gelf_getversym(versions, i, &version) && version & VERSION_HIDDEN))
            continue;
        if (strcmp(name, wanted->typed) == 0)
            return true;
        nearest_offer(wanted, name);
    }
    return false;
}

static bool locate(Elf *elf, const char *name, uint64_t *offset, struct error *error)
{
    struct nearest wanted = { .typed = name };
    GElf_Sym symbol;
    GElf_Phdr segment;

    if (!elf || elf_kind(elf) != ELF_K_ELF)
        return fail_usage(error, "it is not an ELF program or library");
    if (!find_symbol(elf, SHT_DYNSYM, &wanted, &symbol) &&
        !find_symbol(elf, SHT_SYMTAB, &wanted, &symbol))
        return fail_unknown(error, "function", &wanted,
                            "'nm' lists those that were neither stripped nor inlined");
    if (GELF_ST_TYPE(symbol.st_info) == STT_GNU_IFUNC)
        return fail_usage(error, "%s only chooses a variant at load time; probe that variant",
                          name);
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
        if (segment.p_type == PT_LOAD && symbol.st_value - segment.p_vaddr < segment.p_filesz) {
            *offset = symbol.st_value - segment.p_vaddr + segment.p_offset;
            return true;
        }
    }
    return fail_usage(error, "%s is in no part of it that gets loaded", name);
}

bool function_offset(int file, const char *name, uint64_t *offset, struct error *error)
{
    elf_version(EV_CURRENT);

    Elf *elf = elf_begin(file, ELF_C_READ, NULL);
    bool good = locate(elf, name, offset, error);
    elf_end(elf);
    return good;
}
#else
bool function_offset(int file UNUSED, const char *name UNUSED, uint64_t *offset UNUSED,
                     struct error *error)
{
    return fail(error, "this hptop was built without libdw and libelf, so it reads no symbols");
}
#endif
