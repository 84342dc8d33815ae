#include "collectors/stacks/code.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "analysis/symbol_files.h"
#include "base/file.h"
#include "base/quantity.h"
#include "base/text.h"

#define LARGEST_SYMBOL_LIST (256 * MIB)
#define UPPER_HALF (UINT64_C(1) << 63)

enum { LOCATIONS_PER_REPORT = 256 };

static uint32_t add_mapping(struct code *code, struct profile_mapping mapping, struct origin origin)
{
    ARRAY_PUSH(&code->origins, origin);
    return profile_add_mapping(code->profile, mapping);
}

bool code_open(struct code *code, struct host *host, struct profile *profile, bool live,
               const char *symfs, struct error *error)
{
    struct profile_mapping kernel = { UPPER_HALF, UINT64_MAX, 0, "[kernel]", "", CODE_KERNEL };

    *code = (struct code){ .profile = profile, .recorded = { .build_id = "", .reference = "" } };
    code->kernel_mapping = add_mapping(code, kernel, (struct origin){ 0 });
    return binaries_open(&code->binaries, host, profile, live, symfs, error);
}

void code_close(struct code *code)
{
    ARRAY_EACH(origin, &code->origins) {
        if (!origin->jit)
            continue;
        if (origin->jit->descriptor >= 0)
            close(origin->jit->descriptor);
        jit_names_free(&origin->jit->names);
        free(origin->jit);
    }
    ARRAY_FREE(&code->origins);
    map_free(&code->mappings);
    kallsyms_free(code->kernel);
    demangler_free(&code->demangler);
    buffer_free(&code->name);
    binaries_close(&code->binaries);
}

static bool has_prefix_among(const char *path, const char *const *prefixes)
{
    while (*prefixes && !text_starts_with(path, *prefixes))
        prefixes++;
    return *prefixes;
}

uint32_t code_add_file(struct code *code, const struct mapped_file *mapped)
{
    static const char *const anonymous[] = { "//anon", "[anon",          "[heap",     "[stack",
                                             "/SYSV",  "/anon_hugepage", "/dev/zero", NULL };
    const struct maps_entry *entry = &mapped->entry;

    if (!*entry->path || has_prefix_among(entry->path, anonymous))
        return NO_MAPPING;

    struct binary *binary = binaries_find(&code->binaries, mapped);
    if (!binary && text_starts_with(entry->path, "/memfd:"))
        return NO_MAPPING;

    const char *build_id = binary ? binary_file(binary)->build_id : mapped->build_id;
    struct profile_mapping mapping = { entry->start, entry->end, entry->offset,
                                       entry->path,  build_id,   CODE_USER };
    uint64_t identity[] = { entry->start, entry->end, entry->offset, (uintptr_t)binary,
                            key_of_text(entry->path).id };
    struct map_entry *known = map_put(&code->mappings, key_of_bytes(identity, sizeof identity));

    if (!known->number)
        known->number = add_mapping(code, mapping, (struct origin){ .binary = binary });
    return (uint32_t)known->number;
}

/* A file of any other user's could be one that the process has no right to read. */
static void open_jit_file(struct code *code, struct jit *jit)
{
    char *path = format_text("/tmp/perf-%d.map", (int)jit->owner.inner_pid);
    struct stat status;

    jit->descriptor = untrusted_open(code->binaries.symfs, path, false, &status);
    if (jit->descriptor < 0)
        jit->descriptor = untrusted_open(jit->owner.root, path, false, &status);
    if (jit->descriptor >= 0 &&
        (status.st_uid != jit->owner.user || !host_spend(code->binaries.host, 1))) {
        if (status.st_uid != jit->owner.user)
            profile_note(code->profile, "%s belongs to another user, and was not used", path);
        close(jit->descriptor);
        jit->descriptor = -1;
    }
    free(path);
}

uint32_t code_add_jit(struct code *code, struct process_identity owner)
{
    struct profile_mapping mapping = { UINT64_MAX, 0, 0, "[jit]", "", CODE_JIT };
    struct jit *jit = NEW(struct jit);

    jit->owner = owner;
    open_jit_file(code, jit);
    return add_mapping(code, mapping, (struct origin){ .jit = jit });
}

void code_extend_jit(struct code *code, uint32_t mapping, uint64_t address)
{
    struct profile_mapping *extended = &code->profile->mappings.items[mapping];

    extended->start = MIN(extended->start, address);
    extended->end = MAX(extended->end, address + 1);
}

static uint64_t offset_in(const struct profile_mapping *mapping, uint64_t address)
{
    return address - mapping->start + mapping->offset;
}

const struct unwind_rule *code_rule(struct code *code, uint32_t mapping, uint64_t address)
{
    struct binary *binary = code->origins.items[mapping].binary;

    return binary ? binary_rule(binary, offset_in(&code->profile->mappings.items[mapping], address))
                  : NULL;
}

static void read_more_names(struct code *code, struct jit *jit)
{
    struct stat status;

    if (jit->descriptor < 0)
        open_jit_file(code, jit);
    if (jit->descriptor < 0 || fstat(jit->descriptor, &status) != 0 || status.st_size <= jit->seen)
        return;
    jit->seen = status.st_size;
    if (status.st_size > LARGEST_SYMBOL_LIST) {
        profile_note(code->profile, "/tmp/perf-%d.map is over the limit of 256M, and was not used",
                     (int)jit->owner.inner_pid);
        return;
    }

    size_t size = status.st_size - jit->consumed;
    char *text = allocate(size + 1, 1);
    ssize_t got = pread(jit->descriptor, text, size, jit->consumed);
    jit->consumed += (off_t)jit_names_add(&jit->names, text, MAX(got, 0));
    free(text);
}

static const char *jit_name(struct code *code, struct jit *jit, uint64_t address)
{
    if (jit->round != code->round)
        read_more_names(code, jit);
    jit->round = code->round;
    return jit_names_find(&jit->names, address);
}

static bool kernel_has_build_id(const struct host *host, const char *build_id)
{
    struct buffer notes = { 0 }, digits = { 0 };

    file_read_at(host->root, "sys/kernel/notes", MIB, &notes);
    for (size_t i = 0; i < notes.length; i++)
        buffer_printf(&digits, "%02x", (unsigned char)notes.data[i]);

    bool has = *build_id && strstr(buffer_text(&digits), build_id);
    buffer_free(&notes);
    buffer_free(&digits);
    return has;
}

static struct kallsyms *open_cached_kernel(const struct code *code)
{
    int cached = binaries_open_cached(&code->binaries, code->recorded.build_id, "kallsyms");
    struct buffer text = { 0 };

    if (cached < 0)
        return NULL;
    file_read_from_start(cached, LARGEST_SYMBOL_LIST, false, &text);
    close(cached);

    struct kallsyms *symbols = text.length ? kallsyms_parse(text.data) : NULL;
    buffer_free(&text);
    return symbols;
}

static bool open_recorded_kernel(struct code *code, struct error *error)
{
    const struct recorded_kernel *recorded = &code->recorded;
    bool running = kernel_has_build_id(code->binaries.host, recorded->build_id);

    if (running || !*recorded->build_id)
        code->kernel = kallsyms_open(code->binaries.host, error);
    if (!code->kernel && !(code->kernel = open_cached_kernel(code)))
        return !running && fail(error, "the file was recorded on another kernel");

    uint64_t reference = kallsyms_address(code->kernel, recorded->reference);
    code->kernel_shift = reference - recorded->reference_address;
    if (reference && recorded->reference_address && (*recorded->build_id || !code->kernel_shift))
        return true;
    kallsyms_free(code->kernel);
    code->kernel = NULL;
    return fail(error, "the file does not say which kernel it was recorded on");
}

static const char *kernel_name(struct code *code, uint64_t address)
{
    struct error error;

    if (!code->kernel_opened &&
        !(code->binaries.live ? (code->kernel = kallsyms_open(code->binaries.host, &error)) != NULL
                              : open_recorded_kernel(code, &error)))
        profile_note(code->profile, "kernel frames have no names: %s", error.message);
    code->kernel_opened = true;
    /* Modules move independently of the kernel. */
    if (code->kernel_shift && (address < code->recorded.start || address >= code->recorded.end))
        return NULL;
    return kallsyms_find(code->kernel, address + code->kernel_shift);
}

static bool name_from_binary(struct code *code, uint32_t index, struct binary *binary,
                             uint64_t offset)
{
    struct source_frame frames[MOST_INLINED];
    size_t count = binary_find(binary, offset, frames);

    for (size_t i = 0; i < count; i++) {
        const char *name = demangle(&code->demangler, frames[i].symbol);

        profile_add_line(code->profile, index,
                         (struct profile_line){ name, frames[i].symbol, frames[i].file,
                                                frames[i].line,
                                                i + 1 < count ? CODE_INLINED : CODE_USER });
    }
    return count;
}

/* Code without a symbol goes by its file's name, in brackets. */
static const char *name_after_file(struct code *code, const struct profile_mapping *mapping,
                                   const struct binary *binary)
{
    if (mapping->path[0] == '[')
        return mapping->path;
    if (!binary || elf_file_changed(binary_file(binary)))
        profile_note(code->profile, "%s is gone, unreadable or changed; --symfs can name a copy",
                     mapping->path);
    buffer_clear(&code->name);
    buffer_printf(&code->name, "[%s]", path_leaf(mapping->path));
    return code->name.data;
}

static void name_location(struct code *code, uint32_t index)
{
    const struct profile_location *location = &code->profile->locations.items[index];
    uint64_t address = location->address - location->returns;
    const char *name = NULL;

    if (location->mapping == NO_MAPPING) {
        profile_add_line(code->profile, index, (struct profile_line){ .name = "[unknown]" });
        return;
    }

    const struct profile_mapping *mapping = &code->profile->mappings.items[location->mapping];
    const struct origin *origin = &code->origins.items[location->mapping];
    if (origin->binary &&
        name_from_binary(code, index, origin->binary, offset_in(mapping, address)))
        return;
    if (origin->jit)
        name = jit_name(code, origin->jit, address);
    if (mapping->kind == CODE_KERNEL)
        name = kernel_name(code, address);
    if (!name)
        name = name_after_file(code, mapping, origin->binary);
    profile_add_line(code->profile, index,
                     (struct profile_line){ .name = name, .kind = mapping->kind });
}

void code_name_locations(struct code *code, progress_report *report)
{
    size_t count = code->profile->locations.count;

    for (code->round++; code->named < count; code->named++) {
        if (report && code->named % LOCATIONS_PER_REPORT == 0)
            report("naming functions", 100.0 * code->named / (double)count);
        if (!code->profile->locations.items[code->named].line_count)
            name_location(code, code->named);
    }
    if (code->demangler.failures)
        profile_note(code->profile, "some C++ names took too long to demangle, and stay mangled");
}
