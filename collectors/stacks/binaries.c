#include "collectors/stacks/binaries.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "analysis/symbol_files.h"
#include "base/quantity.h"

/* The file itself, its debug file, and what that shares with others. */
enum { DESCRIPTORS_EACH = 3 };

bool binaries_open(struct binaries *binaries, struct host *host, struct profile *profile, bool live,
                   const char *symfs, struct error *error)
{
    const char *home = getenv("HOME");

    *binaries = (struct binaries){
        .host = host, .profile = profile, .live = live, .symfs = -1, .perf_cache = -1
    };
    if (!live && home)
        binaries->perf_cache = MAX(host_open_path(host, O_PATH, "%s/.debug", home), -1);
    if (symfs && (binaries->symfs = open(symfs, O_PATH | O_DIRECTORY | O_CLOEXEC)) < 0)
        return fail_system(error, errno, "--symfs: cannot open %s", symfs);
    return true;
}

void binaries_close(struct binaries *binaries)
{
    ARRAY_EACH(binary, &binaries->all)
        binary_free(*binary);
    MAP_EACH(root, &binaries->roots)
        close((int)root->number);
    if (binaries->symfs >= 0)
        close(binaries->symfs);
    if (binaries->perf_cache >= 0)
        close(binaries->perf_cache);
    ARRAY_FREE(&binaries->all);
    map_free(&binaries->roots);
    map_free(&binaries->by_identity);
}

static bool afford(struct binaries *binaries, long descriptors)
{
    if (host_spend(binaries->host, descriptors))
        return true;
    profile_note(binaries->profile,
                 "too many files to keep open for their symbols; raise 'ulimit -n'");
    return false;
}

int binaries_root(struct binaries *binaries, pid_t tid)
{
    int root = host_open_path(binaries->host, O_PATH, "/proc/%d/root", tid);
    struct statx status = { 0 };

    if (root < 0)
        return -1;
    statx(root, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_INO | STATX_MNT_ID, &status);

    struct key key =
        KEY(status.stx_mask & STATX_MNT_ID ? status.stx_mnt_id
                                           : makedev(status.stx_dev_major, status.stx_dev_minor),
            status.stx_ino);
    const struct map_entry *known = map_find(&binaries->roots, key);
    if (known || !afford(binaries, 1)) {
        close(root);
        return known ? (int)known->number : -1;
    }
    map_put(&binaries->roots, key)->number = root;
    return root;
}

int binaries_open_cached(const struct binaries *binaries, const char *build_id, const char *name)
{
    struct stat status;

    if (!*build_id)
        return -1;

    char *path = format_text(".build-id/%.2s/%s/%s", build_id, build_id + 2, name);
    int descriptor = untrusted_open(binaries->perf_cache, path, true, &status);
    free(path);
    return descriptor;
}

/* Devices are not compared: overlayfs and btrfs give stat(2) another one than they give mappings.
 */
static bool keep_if_mapped(struct elf_file *file, int descriptor, const struct mapped_file *mapped)
{
    if (elf_file_open(file, descriptor) &&
        (*mapped->build_id ? strcmp(file->build_id, mapped->build_id) != 0
                           : file->status.st_ino != mapped->entry.inode))
        elf_file_close(file);
    return file->elf;
}

static bool open_through_process(struct binaries *binaries, const struct mapped_file *mapped,
                                 struct elf_file *file)
{
    struct stat status;
    int handle = host_open_path(binaries->host, O_PATH, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64,
                                mapped->tid, mapped->entry.start, mapped->entry.end);

    if (keep_if_mapped(file, untrusted_reopen(handle, &status), mapped))
        return true;
    /* That needs privilege, and this does not. */
    handle = host_open_path(binaries->host, O_PATH, "/proc/%d/exe", mapped->tid);
    return keep_if_mapped(file, untrusted_reopen(handle, &status), mapped);
}

static bool open_original(struct binaries *binaries, const struct mapped_file *mapped,
                          struct elf_file *file)
{
    const char *path = mapped->entry.path;
    struct stat status;

    if (strcmp(path, "[vdso]") == 0) {
        /* A 32-bit process has another vDSO, and nothing above 4 GiB. */
        if (elf_file_open_vdso(file) &&
            (mapped->entry.start < (uint64_t)(4 * GIB) ||
             (*mapped->build_id && strcmp(file->build_id, mapped->build_id) != 0)))
            elf_file_close(file);
        return file->elf ||
               keep_if_mapped(file, binaries_open_cached(binaries, mapped->build_id, "vdso"),
                              mapped);
    }
    return (binaries->live && open_through_process(binaries, mapped, file)) ||
           keep_if_mapped(file, untrusted_open(mapped->root, path, true, &status), mapped) ||
           keep_if_mapped(file, untrusted_open(binaries->host->root, path, true, &status),
                          mapped) ||
           keep_if_mapped(file, binaries_open_cached(binaries, mapped->build_id, "elf"), mapped);
}

/* A file below --symfs is taken on trust, unless it is known to be of another build. */
static void prefer_symfs(struct binaries *binaries, const struct mapped_file *mapped,
                         struct elf_file *file)
{
    const char *build_id = file->elf ? file->build_id : mapped->build_id;
    struct elf_file other;
    struct stat status;

    if (!elf_file_open(&other, untrusted_open(binaries->symfs, mapped->entry.path, true, &status)))
        return;
    if (*build_id && strcmp(other.build_id, build_id) != 0) {
        profile_note(binaries->profile, "%s below --symfs is of another build, and was not used",
                     mapped->entry.path);
        elf_file_close(&other);
        return;
    }
    elf_file_close(file);
    *file = other;
}

struct binary *binaries_find(struct binaries *binaries, const struct mapped_file *mapped)
{
    const struct maps_entry *entry = &mapped->entry;
    char *name = format_text("%x:%x %" PRIu64 " %s %d %s", entry->major, entry->minor, entry->inode,
                             mapped->build_id, entry->start < (uint64_t)(4 * GIB), entry->path);
    struct key key = key_of_text(name);
    struct binary *binary = map_get(&binaries->by_identity, key);
    struct elf_file file = { 0 };

    free(name);
    if (binary && !elf_file_changed(binary_file(binary)))
        return binary;
    if (!afford(binaries, DESCRIPTORS_EACH))
        return NULL;
    open_original(binaries, mapped, &file);
    prefer_symfs(binaries, mapped, &file);
    if (!file.elf) {
        host_refund(binaries->host, DESCRIPTORS_EACH);
        return NULL;
    }

    int roots[BINARY_ROOTS] = { binaries->symfs, mapped->root, binaries->host->root };
    binary = binary_create(&file, entry->path, roots);
    ARRAY_PUSH(&binaries->all, binary);
    return map_put(&binaries->by_identity, key)->pointer = binary;
}
