#include "collectors/pages/pagemap.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/maps.h"

enum { SOFT_DIRTY = 55, EXCLUSIVE = 56, FILE_OR_SHARED = 61, SWAPPED = 62, PRESENT = 63 };
#define FRAME_MASK ((UINT64_C(1) << SOFT_DIRTY) - 1)

/* By bit, as in linux/kernel-page-flags.h. The higher ones are no part of the kernel's interface.
 */
static const char *const flag_names[] = {
    "locked",      "error",     "referenced", "uptodate",      "dirty",         "lru",
    "active",      "slab",      "writeback",  "reclaim",       "buddy",         "mmap",
    "anon",        "swapcache", "swapbacked", "compound_head", "compound_tail", "huge",
    "unevictable", "hwpoison",  "nopage",     "ksm",           "thp",           "offline",
    "zero_page",   "idle",      "pgtable",
};

struct pagemap {
    pid_t pid;
    long page_size;
    int entries, counts, flags; /* descriptors, or negative errnos */
    bool tracks_writes, denied;
    char *maps, *unread;
    struct maps_entry mapping; /* the first that ends above the last page asked for */
};

/* Returns the bytes read, which are none beyond the addresses that a process can have. */
static ssize_t read_entry(int file, uint64_t index, uint64_t *entry)
{
    *entry = 0;
    return pread(file, entry, sizeof *entry, (off_t)(index * sizeof *entry));
}

/* A kernel without soft-dirty tracking calls every page clean, even this process's stack. */
static bool tracks_writes(const struct host *host)
{
    int own = host_open_path(host, O_RDONLY, "/proc/self/pagemap");
    uint64_t entry = 0;

    if (own >= 0) {
        read_entry(own, (uintptr_t)&entry / host->page_size, &entry);
        close(own);
    }
    return entry >> SOFT_DIRTY & 1;
}

struct pagemap *pagemap_open(struct host *host, pid_t pid, struct error *error)
{
    const char *maps = host_read(host, "/proc/%d/maps", pid);
    int entries = maps ? host_open_path(host, O_RDONLY, "/proc/%d/pagemap", pid) : -errno;

    if (!maps || entries < 0) {
        fail_system(error, -entries, "cannot read the pages of process %d", pid);
        fail_remedy(error, state_of_errno(-entries) == DENIED
                               ? "run as its user or as root"
                               : "kernel threads and exited processes have none");
        return NULL;
    }

    struct pagemap *pagemap = NEW(struct pagemap);
    *pagemap = (struct pagemap){ .pid = pid,
                                 .page_size = host->page_size,
                                 .entries = entries,
                                 .counts = host_open_path(host, O_RDONLY, "/proc/kpagecount"),
                                 .flags = host_open_path(host, O_RDONLY, "/proc/kpageflags"),
                                 .tracks_writes = tracks_writes(host),
                                 .maps = copy_text(maps) };
    pagemap->unread = pagemap->maps;
    return pagemap;
}

void pagemap_close(struct pagemap *pagemap)
{
    if (!pagemap)
        return;
    close(pagemap->entries);
    if (pagemap->counts >= 0)
        close(pagemap->counts);
    if (pagemap->flags >= 0)
        close(pagemap->flags);
    free(pagemap->maps);
    free(pagemap);
}

void pagemap_add_columns(struct sheet *sheet)
{
    static const struct metric columns[] = {
        { .name = "address", .unit = WORDS },     { .name = "present", .unit = BOOLEAN },
        { .name = "swapped", .unit = BOOLEAN },   { .name = "file", .unit = BOOLEAN },
        { .name = "exclusive", .unit = BOOLEAN }, { .name = "soft_dirty", .unit = BOOLEAN },
        { .name = "pfn", .unit = IDENTIFIER },    { .name = "refs" },
        { .name = "flags", .unit = WORDS },       { .name = "mapping", .unit = WORDS },
    };

    sheet_add_columns(sheet, columns, COUNT_OF(columns));
}

static enum state read_frame_entry(int file, struct value frame, uint64_t *entry)
{
    if (!value_known(frame))
        return frame.state;
    if (file < 0)
        return state_of_errno(-file);
    return read_entry(file, (uint64_t)frame.number, entry) > 0 ? KNOWN : UNREAD;
}

static void put_frame(struct pagemap *pagemap, struct sheet *sheet, uint64_t entry)
{
    /* The kernel hides frame numbers by giving 0. */
    struct value frame = !(entry >> PRESENT & 1) ? value_unknown(NOT_APPLICABLE)
                         : entry & FRAME_MASK    ? value_number((double)(entry & FRAME_MASK))
                                                 : value_unknown(DENIED);
    uint64_t count = 0, flags = 0;
    enum state count_state = read_frame_entry(pagemap->counts, frame, &count),
               flags_state = read_frame_entry(pagemap->flags, frame, &flags);
    struct buffer names = { 0 };

    for (size_t bit = 0; bit < COUNT_OF(flag_names); bit++)
        if (flags >> bit & 1)
            buffer_printf(&names, "%s%s", names.length ? "," : "", flag_names[bit]);
    pagemap->denied |= flags_state == DENIED;
    sheet_put(sheet, frame);
    sheet_put(sheet, (struct value){ .state = count_state, .number = (double)count });
    sheet_put(sheet, (struct value){ .state = flags_state, .text = buffer_text(&names) });
    buffer_free(&names);
}

/* NULL where nothing is mapped. */
static const char *name_mapping(struct pagemap *pagemap, uint64_t address)
{
    struct maps_entry *mapping = &pagemap->mapping;

    while (mapping->end <= address)
        if (!maps_next(&pagemap->unread, mapping))
            return NULL;
    if (address < mapping->start)
        return NULL;
    return *mapping->path ? mapping->path : "[anonymous]";
}

bool pagemap_put(struct pagemap *pagemap, struct sheet *sheet, uint64_t page, struct error *error)
{
    static const int bits[] = { PRESENT, SWAPPED, FILE_OR_SHARED, EXCLUSIVE };
    uint64_t address = page * pagemap->page_size, entry, first;
    ssize_t got = read_entry(pagemap->entries, page, &entry);

    if (got < 0)
        return fail_system(error, errno, "cannot read the pages of process %d", pagemap->pid);
    if (got == 0 && read_entry(pagemap->entries, 0, &first) <= 0)
        return fail(error, "process %d has exited, or runs another program now", pagemap->pid);

    char *text = format_text("0x%llx", (unsigned long long)address);
    sheet_put_text(sheet, text);
    free(text);
    for (size_t i = 0; i < COUNT_OF(bits); i++)
        sheet_put_number(sheet, (double)(entry >> bits[i] & 1));
    sheet_put(sheet, pagemap->tracks_writes ? value_number((double)(entry >> SOFT_DIRTY & 1))
                                            : value_unknown(UNSUPPORTED));
    put_frame(pagemap, sheet, entry);
    sheet_put_text(sheet, name_mapping(pagemap, address));
    return true;
}

bool pagemap_was_denied(const struct pagemap *pagemap)
{
    return pagemap->denied;
}
