#include "analysis/symbol_binary.h"

#include <elfutils/libdwelf.h>
#include <string.h>
#include <unistd.h>

#include "analysis/symbol_files.h"
#include "base/bytes.h"
#include "base/file.h"
#include "base/map.h"
#include "base/quantity.h"
#include "base/text.h"

#define DEBUG_FOLDER "/usr/lib/debug"
/* A debug file without a build id is known by the checksum of all its bytes. */
#define LARGEST_CHECKSUMMED (256 * MIB)

struct binary {
    char *path;
    int roots[BINARY_ROOTS];
    struct elf_file file, debug, shared_debug;
    ARRAY(GElf_Phdr) segments;

    bool rules_opened, dwarf_opened, names_opened;
    Dwarf_CFI *exception_tables;
    Dwarf *dwarf, *shared_dwarf;
    struct map rules;
    struct symbol_table symbols;
    struct source *source;
};

/* What a debug file must match: the build id if there is one, or else the checksum. */
struct wanted {
    const char *build_id;
    uint32_t checksum;
};

static bool find_debug_file(struct binary *binary);

struct binary *binary_create(struct elf_file *file, const char *path, const int roots[BINARY_ROOTS])
{
    struct binary *binary = NEW(struct binary);
    GElf_Phdr segment;

    binary->path = copy_text(path);
    binary->file = *file;
    *file = (struct elf_file){ 0 };
    memcpy(binary->roots, roots, sizeof binary->roots);
    for (int i = 0; gelf_getphdr(binary->file.elf, i, &segment); i++)
        if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X))
            ARRAY_PUSH(&binary->segments, segment);
    /* At once, as a container's mounts go with its last process. */
    if (!elf_file_has(&binary->file, ".debug_info"))
        find_debug_file(binary);
    return binary;
}

void binary_free(struct binary *binary)
{
    if (!binary)
        return;
    MAP_EACH(entry, &binary->rules)
        unwind_rule_free(entry->pointer);
    map_free(&binary->rules);
    symbol_table_free(&binary->symbols);
    source_close(binary->source);
    dwarf_cfi_end(binary->exception_tables);
    dwarf_end(binary->dwarf);
    dwarf_end(binary->shared_dwarf);
    elf_file_close(&binary->shared_debug);
    elf_file_close(&binary->debug);
    elf_file_close(&binary->file);
    ARRAY_FREE(&binary->segments);
    free(binary->path);
    free(binary);
}

const struct elf_file *binary_file(const struct binary *binary)
{
    return &binary->file;
}

static bool address_of(const struct binary *binary, uint64_t offset, uint64_t *address)
{
    ARRAY_EACH(segment, &binary->segments) {
        if (offset - segment->p_offset < segment->p_filesz) {
            *address = offset - segment->p_offset + segment->p_vaddr;
            return true;
        }
    }
    return false;
}

static bool matches(const struct elf_file *file, struct wanted wanted)
{
    struct buffer bytes = { 0 };

    if (*wanted.build_id)
        return strcmp(file->build_id, wanted.build_id) == 0;

    bool same = file->status.st_size <= LARGEST_CHECKSUMMED &&
                file_read_from_start(file->descriptor, file->status.st_size, false, &bytes) == 0 &&
                checksum(bytes.data, bytes.length) == wanted.checksum;
    buffer_free(&bytes);
    return same;
}

/* The binary names the file, so the file must be one that the binary's owner could read anyway. */
PRINTF(4, 5)
static bool try_path(const struct binary *binary, struct elf_file *file, struct wanted wanted,
                     const char *format, ...)
{
    struct buffer path = { 0 };
    struct stat status;
    va_list arguments;

    va_start(arguments, format);
    buffer_vprintf(&path, format, arguments);
    va_end(arguments);
    for (int i = 0; i < BINARY_ROOTS && !file->elf; i++)
        if (elf_file_open(file, untrusted_open(binary->roots[i], path.data, true, &status)) &&
            !(((status.st_mode & S_IROTH) || status.st_uid == binary->file.status.st_uid) &&
              matches(file, wanted)))
            elf_file_close(file);
    buffer_free(&path);
    return file->elf;
}

static bool try_build_id(const struct binary *binary, struct elf_file *file, struct wanted wanted)
{
    return *wanted.build_id &&
           try_path(binary, file, wanted, DEBUG_FOLDER "/.build-id/%.2s/%s.debug", wanted.build_id,
                    wanted.build_id + 2);
}

static bool find_debug_file(struct binary *binary)
{
    struct wanted wanted = { .build_id = binary->file.build_id };
    const char *link = dwelf_elf_gnu_debuglink(binary->file.elf, &wanted.checksum);
    const char *path = binary->path;
    int folder = (int)(path_leaf(path) - path);

    if (try_build_id(binary, &binary->debug, wanted))
        return true;
    return link && !strchr(link, '/') &&
           (try_path(binary, &binary->debug, wanted, "%.*s%s", folder, path, link) ||
            try_path(binary, &binary->debug, wanted, "%.*s.debug/%s", folder, path, link) ||
            try_path(binary, &binary->debug, wanted, DEBUG_FOLDER "%.*s%s", folder, path, link));
}

/* libdw 0.188 reads past a string that its section does not end. It unpacks them as it begins. */
static Dwarf *begin_dwarf(const struct elf_file *file)
{
    Dwarf *dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);

    if (dwarf && !elf_file_ends_strings(file)) {
        dwarf_end(dwarf);
        return NULL;
    }
    return dwarf;
}

/* dwz(1) moves what several files share into one more. Left alone, libdw would open any path. */
static bool find_shared_dwarf(struct binary *binary)
{
    char build_id[2 * LONGEST_BUILD_ID + 1];
    const char *path;
    const void *id;
    ssize_t size = dwelf_dwarf_gnu_debugaltlink(binary->dwarf, &path, &id);

    if (size <= 0)
        return size == 0;
    build_id_format(build_id, id, size);

    struct wanted wanted = { .build_id = build_id };
    const char *in_folder = strstr(path, ".dwz/");
    if (!try_build_id(binary, &binary->shared_debug, wanted) &&
        !(in_folder &&
          try_path(binary, &binary->shared_debug, wanted, DEBUG_FOLDER "/%s", in_folder)))
        return false;
    binary->shared_dwarf = begin_dwarf(&binary->shared_debug);
    if (!binary->shared_dwarf)
        return false;
    dwarf_setalt(binary->dwarf, binary->shared_dwarf);
    /* A shared file that names yet another would send libdw looking for that. */
    return dwelf_dwarf_gnu_debugaltlink(binary->shared_dwarf, &path, &id) == 0;
}

static void open_dwarf(struct binary *binary)
{
    if (binary->dwarf_opened)
        return;
    binary->dwarf_opened = true;
    binary->dwarf = begin_dwarf(binary->debug.elf ? &binary->debug : &binary->file);
    if (binary->dwarf && !find_shared_dwarf(binary)) {
        dwarf_end(binary->dwarf);
        binary->dwarf = NULL;
    }
}

static struct unwind_rule *make_rule(struct binary *binary, uint64_t address)
{
    GElf_Ehdr header;

    if (!gelf_getehdr(binary->file.elf, &header) || header.e_machine != UNWIND_MACHINE)
        return NULL;
    if (!binary->rules_opened)
        binary->exception_tables = dwarf_getcfi_elf(binary->file.elf);
    binary->rules_opened = true;

    struct unwind_rule *rule = unwind_rule_find(binary->exception_tables, address);
    if (rule || !elf_file_has(&binary->file, ".debug_frame"))
        return rule;
    open_dwarf(binary);
    return unwind_rule_find(dwarf_getcfi(binary->dwarf), address);
}

const struct unwind_rule *binary_rule(struct binary *binary, uint64_t offset)
{
    const struct map_entry *known = map_find(&binary->rules, KEY(offset, 0));
    uint64_t address;

    if (known)
        return known->pointer;
    if (!address_of(binary, offset, &address))
        return NULL;
    return map_put(&binary->rules, KEY(offset, 0))->pointer = make_rule(binary, address);
}

static void open_names(struct binary *binary)
{
    binary->names_opened = true;
    if (elf_file_changed(&binary->file))
        return;
    open_dwarf(binary);
    symbol_table_add(&binary->symbols, &binary->file);
    if (binary->debug.elf)
        symbol_table_add(&binary->symbols, &binary->debug);
    if (binary->dwarf)
        binary->source = source_open(binary->dwarf);
}

/* Compilers name their variants of a function `name.cold`, `name.constprop.0` and so on. */
static bool is_variant(const char *symbol, const char *name)
{
    return name && text_starts_with(symbol, name) && symbol[strlen(name)] == '.';
}

size_t binary_find(struct binary *binary, uint64_t offset, struct source_frame frames[MOST_INLINED])
{
    uint64_t address;

    if (!address_of(binary, offset, &address))
        return 0;
    if (!binary->names_opened)
        open_names(binary);

    const char *symbol = symbol_table_find(&binary->symbols, address);
    size_t count = binary->source ? source_find(binary->source, address, frames) : 0;

    if (!count)
        frames[count++] = (struct source_frame){ 0 };
    for (size_t i = 0; i < count; i++) {
        bool mangled = frames[i].symbol && text_starts_with(frames[i].symbol, "_Z");

        if (!mangled && frames[i].name)
            frames[i].symbol = frames[i].name;
        if (symbol && i + 1 == count && !is_variant(symbol, frames[i].symbol))
            frames[i].symbol = symbol;
        if (!frames[i].symbol)
            return i;
    }
    return count;
}
