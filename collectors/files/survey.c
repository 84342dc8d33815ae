#include "collectors/files/survey.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/map.h"
#include "base/maps.h"
#include "base/quantity.h"
#include "base/scan.h"
#include "base/words.h"
#include "collectors/files/residency.h"
#include "model/format.h"

enum { FEW_USERS = 2, BLOCK_UNIT = 512 };

/* A hole costs its maker nothing, but takes as long to ask about as data does. */
#define MOST_HOLES (512 * GIB)

struct file {
    struct key key; /* device and inode */
    char *path;
    struct value size;
    enum state state; /* of `resident` */
    extent_list resident;
    int64_t bytes;
    bool deleted, mapped, open;
    pid_t last_user;
    struct words users;
};

struct survey {
    struct host *host;
    struct map by_key;
    struct map by_mapping; /* maps may give another device than stat; NULL is no regular file */
    struct map leased;     /* inodes */
    int64_t holes;         /* bytes of them that were asked about */
    ARRAY(struct file *) files;
};

/* Opening a file would break its lease, with a signal that is fatal by default. */
static void find_leases(struct survey *survey)
{
    char *text = host_read(survey->host, "/proc/locks");

    for (char *line; text && (line = scan_line(&text));) {
        const char *inode = strrchr(line, ':');

        if (inode && (strstr(line, " LEASE ") || strstr(line, " DELEG ")) &&
            !strstr(line, " READ "))
            map_put(&survey->leased, KEY(strtoull(inode + 1, NULL, 10), 0));
    }
}

/* The kernel's own files have no pages, and opening or mapping one can act on a device. */
static bool holds_data(int handle)
{
    static const long kernels[] = {
        PROC_SUPER_MAGIC,   SYSFS_MAGIC,         DEBUGFS_MAGIC, TRACEFS_MAGIC, SECURITYFS_MAGIC,
        CGROUP_SUPER_MAGIC, CGROUP2_SUPER_MAGIC, BPF_FS_MAGIC,  NSFS_MAGIC,    ANON_INODE_FS_MAGIC,
        DMA_BUF_MAGIC,      EFIVARFS_MAGIC,      SELINUX_MAGIC,
    };
    struct statfs filesystem;

    if (fstatfs(handle, &filesystem) != 0)
        return false;
    for (size_t i = 0; i < COUNT_OF(kernels); i++)
        if (filesystem.f_type == kernels[i])
            return false;
    return true;
}

static struct file *add_file(struct survey *survey, struct key key, const char *path, bool deleted)
{
    struct file *file = NEW(struct file);

    *file = (struct file){ .key = key, .path = copy_text(path), .deleted = deleted };
    map_put(&survey->by_key, key)->pointer = file;
    ARRAY_PUSH(&survey->files, file);
    return file;
}

static bool affords_holes(struct survey *survey, const struct stat *status)
{
    int64_t holes = (status->st_size / BLOCK_UNIT - status->st_blocks) * BLOCK_UNIT;

    if (holes < MIB)
        return true;
    if (holes > MOST_HOLES - survey->holes)
        return false;
    survey->holes += holes;
    return true;
}

/* NULL for what is no regular file with data. */
static struct file *examine(struct survey *survey, int handle, const char *path)
{
    struct stat status;

    if (fstat(handle, &status) != 0 || !S_ISREG(status.st_mode))
        return NULL;

    struct file *file = map_get(&survey->by_key, KEY(status.st_dev, status.st_ino));
    if (file || !holds_data(handle))
        return file;
    file = add_file(survey, KEY(status.st_dev, status.st_ino), path, status.st_nlink == 0);
    if (file->deleted)
        maps_cut_deleted(file->path);
    file->size = value_number((double)status.st_size);
    if (map_find(&survey->leased, KEY(status.st_ino, 0)) || !affords_holes(survey, &status))
        return file;
    file->state = residency_read(handle, status.st_size, survey->host->page_size, &file->resident);
    if (file->state == KNOWN)
        file->bytes = extents_pages(&file->resident) * survey->host->page_size;
    return file;
}

static void add_user(struct file *file, const struct visit *visit)
{
    if (file->last_user == visit->pid)
        return;

    char *user = format_text("%s/%d", visit->comm, visit->pid);
    words_add(&file->users, user);
    free(user);
    file->last_user = visit->pid;
}

/* Only root may follow map_files. Others go by the name, which may be another file's by now. */
static int reach_mapping(const struct host *host, pid_t pid, const struct maps_entry *mapping)
{
    int handle =
        host_open_path(host, O_PATH, "/proc/%d/map_files/%llx-%llx", pid,
                       (unsigned long long)mapping->start, (unsigned long long)mapping->end);
    struct stat status;

    if ((handle != -EPERM && handle != -EACCES) || mapping->deleted)
        return handle;
    handle = host_open_path(host, O_PATH, "/proc/%d/root%s", pid, mapping->path);
    if (handle < 0 || (fstat(handle, &status) == 0 && status.st_ino == mapping->inode))
        return handle;
    close(handle);
    return -EPERM;
}

static struct file *find_mapped(struct survey *survey, pid_t pid, const struct maps_entry *mapping)
{
    struct key key = KEY(makedev(mapping->major, mapping->minor), mapping->inode);
    struct file *file = map_get(&survey->by_key, key);
    const struct map_entry *known = map_find(&survey->by_mapping, key);

    if (file || known)
        return file ? file : known->pointer;

    int handle = reach_mapping(survey->host, pid, mapping);
    if (handle >= 0) {
        file = examine(survey, handle, mapping->path);
        close(handle);
    } else {
        file = add_file(survey, key, mapping->path, mapping->deleted);
        file->size = value_unknown(file->state = state_of_errno(-handle));
    }
    return map_put(&survey->by_mapping, key)->pointer = file;
}

static int visit_process(void *context, const struct visit *visit)
{
    struct survey *survey = context;
    pid_list numbers = { 0 };
    int cause = visit_list_descriptors(survey->host, visit->pid, &numbers);

    if (cause)
        return cause;
    ARRAY_EACH(number, &numbers) {
        int handle = host_open_path(survey->host, O_PATH, "/proc/%d/fd/%d", visit->pid, *number);
        const char *path =
            handle < 0 ? NULL : host_read_link(survey->host, "/proc/self/fd/%d", handle);
        struct file *file = path && *path == '/' ? examine(survey, handle, path) : NULL;

        if (handle >= 0)
            close(handle);
        if (file) {
            file->open = true;
            add_user(file, visit);
        }
    }
    ARRAY_FREE(&numbers);

    char *text = host_read(survey->host, "/proc/%d/maps", visit->pid);
    if (!text)
        return errno;
    for (struct maps_entry mapping; maps_next(&text, &mapping);) {
        struct file *file = *mapping.path == '/' ? find_mapped(survey, visit->pid, &mapping) : NULL;

        if (file) {
            file->mapped = true;
            add_user(file, visit);
        }
    }
    return 0;
}

static int compare_files(const void *first, const void *second)
{
    const struct file *a = *(struct file *const *)first, *b = *(struct file *const *)second;

    return a->bytes != b->bytes ? COMPARE(b->bytes, a->bytes) : strcmp(a->path, b->path);
}

struct survey *survey_take(const struct target *target, struct visits *visits, struct error *error)
{
    struct survey *survey = NEW(struct survey);

    survey->host = target->host;
    find_leases(survey);
    if (!visit_processes(target, visit_process, survey, visits, error)) {
        survey_free(survey);
        return NULL;
    }
    ARRAY_SORT(&survey->files, compare_files);
    return survey;
}

void survey_free(struct survey *survey)
{
    if (!survey)
        return;
    ARRAY_EACH(file, &survey->files) {
        free((*file)->path);
        ARRAY_FREE(&(*file)->resident);
        words_free(&(*file)->users);
        free(*file);
    }
    ARRAY_FREE(&survey->files);
    map_free(&survey->by_key);
    map_free(&survey->by_mapping);
    map_free(&survey->leased);
    free(survey);
}

void survey_add_columns(struct sheet *sheet, bool changes)
{
    static const struct metric moved[] = {
        { .name = "loaded", .unit = BYTES },
        { .name = "evicted", .unit = BYTES },
    };
    static const struct metric columns[] = {
        { .name = "resident", .unit = BYTES },
        { .name = "size", .unit = BYTES },
        { .name = "resident_percent", .title = "CACHED%", .unit = PERCENT },
        { .name = "mapped", .unit = BOOLEAN },
        { .name = "open", .unit = BOOLEAN },
        { .name = "deleted", .unit = BOOLEAN },
        { .name = "processes", .title = "PROCS" },
        { .name = "users", .unit = WORDS },
        { .name = "path", .unit = WORDS },
    };

    sheet_add_columns(sheet, moved, changes ? COUNT_OF(moved) : 0);
    sheet_add_columns(sheet, columns, COUNT_OF(columns));
}

size_t survey_count(const struct survey *survey)
{
    return survey->files.count;
}

static void put_changes(struct sheet *sheet, const struct file *file, const struct file *earlier,
                        long page_size)
{
    enum state state = file->state != KNOWN ? file->state : earlier ? earlier->state : NO_BASELINE;

    if (state != KNOWN) {
        sheet_put(sheet, value_unknown(state));
        sheet_put(sheet, value_unknown(state));
        return;
    }

    int64_t kept = extents_common_pages(&file->resident, &earlier->resident) * page_size;
    sheet_put_number(sheet, (double)(file->bytes - kept));
    sheet_put_number(sheet, (double)(earlier->bytes - kept));
}

static void put_users(struct sheet *sheet, const struct words *users, bool brief)
{
    struct words shown = { .items = users->items,
                           .count = brief ? MIN(users->count, FEW_USERS) : users->count };
    char *list = words_join(&shown, ", ");
    char *text = format_text("%s%s", list, shown.count < users->count ? ", ..." : "");

    sheet_put_text(sheet, text);
    free(text);
    free(list);
}

void survey_put(struct sheet *sheet, const struct survey *survey, size_t index,
                const struct survey *before, bool brief)
{
    const struct file *file = survey->files.items[index];
    double bytes = (double)file->bytes, size = file->size.number;
    bool known = file->state == KNOWN;

    if (before)
        put_changes(sheet, file, map_get(&before->by_key, file->key), survey->host->page_size);
    sheet_put(sheet, known ? value_number(bytes) : value_unknown(file->state));
    sheet_put(sheet, file->size);
    /* The last page counts whole, so a small file can have more in the cache than its size. */
    sheet_put(sheet,
              known ? value_ratio(100 * MIN(bytes, size), size) : value_unknown(file->state));
    sheet_put_number(sheet, file->mapped);
    sheet_put_number(sheet, file->open);
    sheet_put_number(sheet, file->deleted);
    sheet_put_number(sheet, (double)file->users.count);
    put_users(sheet, &file->users, brief);
    sheet_put_text(sheet, file->path);
}

char *survey_summary(const struct survey *survey)
{
    size_t denied = 0, unknown = 0;
    double resident = 0, size = 0;
    struct buffer line = { 0 };

    ARRAY_EACH(file, &survey->files) {
        denied += (*file)->state == DENIED;
        unknown += (*file)->state != DENIED && (*file)->state != KNOWN;
        resident += (double)(*file)->bytes;
        size += (*file)->state == KNOWN ? (*file)->size.number : 0;
    }
    buffer_printf(&line, "Files: %zu", survey->files.count);
    if (denied + unknown < survey->files.count)
        buffer_printf(&line, ", with %s of %s in the page cache", brief(resident, BYTES).text,
                      brief(size, BYTES).text);
    if (denied)
        buffer_printf(&line, "; %zu unknown, as only root and their writers may ask", denied);
    if (unknown)
        buffer_printf(&line, "; %zu unknown, being leased, unmappable, too sparse or over %s",
                      unknown, brief(LARGEST_SURVEYED, BYTES).text);
    return buffer_take(&line);
}
