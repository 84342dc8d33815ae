#include "collectors/files/descriptors.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/scan.h"
#include "collectors/files/sockets.h"

struct holder {
    pid_t pid;
    char *comm;
    pid_list numbers;
};

struct listing {
    struct host *host;
    ARRAY(struct holder) holders;
    struct sockets sockets;
    struct sheet *processes, *descriptors;
};

static const struct metric process_columns[] = {
    { .name = "pid", .unit = IDENTIFIER },
    { .name = "comm", .unit = WORDS },
    { .name = "descriptors" },
    { .name = "limit" },
    { .name = "files" },
    { .name = "sockets" },
    { .name = "pipes" },
};

static const struct metric descriptor_columns[] = {
    { .name = "pid", .unit = IDENTIFIER }, { .name = "comm", .unit = WORDS },
    { .name = "fd", .unit = IDENTIFIER },  { .name = "type", .unit = WORDS },
    { .name = "mode", .unit = WORDS },     { .name = "position", .unit = BYTES },
    { .name = "target", .unit = WORDS },
};

/* The first three are counted for each process. */
enum type { TYPE_FILE, TYPE_SOCKET, TYPE_PIPE, TYPE_FOLDER, TYPE_DEVICE, TYPE_OTHER, TYPE_COUNT };

static const char *const type_names[] = { "file", "socket", "pipe", "folder", "device", "other" };

static int add_holder(void *context, const struct visit *visit)
{
    struct listing *listing = context;
    pid_list numbers = { 0 };
    int cause = visit_list_descriptors(listing->host, visit->pid, &numbers);

    if (!cause)
        ARRAY_PUSH(&listing->holders,
                   (struct holder){ visit->pid, copy_text(visit->comm), numbers });
    return cause;
}

static int compare_holders(const void *first, const void *second)
{
    const struct holder *a = first, *b = second;

    return a->numbers.count != b->numbers.count ? COMPARE(b->numbers.count, a->numbers.count)
                                                : COMPARE(a->pid, b->pid);
}

static enum type type_of(mode_t mode, const char *link)
{
    if (S_ISSOCK(mode))
        return TYPE_SOCKET;
    if (S_ISFIFO(mode))
        return TYPE_PIPE;
    if (S_ISCHR(mode) || S_ISBLK(mode))
        return TYPE_DEVICE;
    if (S_ISDIR(mode))
        return TYPE_FOLDER;
    return S_ISREG(mode) && *link == '/' ? TYPE_FILE : TYPE_OTHER;
}

static void put_state(struct listing *listing, pid_t pid, int number, enum type type)
{
    static const char *const modes[] = { "r", "w", "rw", "none" };
    const char *details = host_read(listing->host, "/proc/%d/fdinfo/%d", pid, number);
    const char *flags = details ? scan_find(details, "flags") : NULL;
    long bits = flags ? strtol(flags, NULL, 8) : 0;
    int64_t position;

    sheet_put(listing->descriptors,
              flags ? value_text(modes[bits & O_PATH ? O_ACCMODE : bits & O_ACCMODE])
                    : value_unknown(UNREAD));
    sheet_put(listing->descriptors, type != TYPE_FILE ? value_unknown(NOT_APPLICABLE)
                                    : details && scan_keyed(details, "pos", &position)
                                        ? value_number((double)position)
                                        : value_unknown(UNREAD));
}

static void put_descriptor(struct listing *listing, const struct holder *holder, int number,
                           size_t *counts)
{
    const char *found = host_read_link(listing->host, "/proc/%d/fd/%d", holder->pid, number);
    struct statx status = { 0 };

    if (!found)
        return;

    char *link = copy_text(found), *path = format_text("proc/%d/fd/%d", holder->pid, number);
    /* Cached attributes will do, so that a dead file server cannot hang this. */
    statx(listing->host->root, path, AT_STATX_DONT_SYNC, STATX_TYPE | STATX_INO, &status);

    enum type type = type_of(status.stx_mode, link);
    if (type == TYPE_SOCKET)
        sockets_load(&listing->sockets, listing->host, holder->pid);

    const char *name = type == TYPE_SOCKET ? sockets_name(&listing->sockets, status.stx_ino) : NULL;
    counts[type]++;
    sheet_put_number(listing->descriptors, holder->pid);
    sheet_put_text(listing->descriptors, holder->comm);
    sheet_put_number(listing->descriptors, number);
    sheet_put_text(listing->descriptors, type_names[type]);
    put_state(listing, holder->pid, number, type);
    sheet_put_text(listing->descriptors, name ? name : link);
    free(path);
    free(link);
}

static void put_holder(struct listing *listing, const struct holder *holder)
{
    size_t counts[TYPE_COUNT] = { 0 };
    int64_t limit;

    ARRAY_EACH(number, &holder->numbers)
        put_descriptor(listing, holder, *number, counts);

    const char *limits = host_read(listing->host, "/proc/%d/limits", holder->pid);
    sheet_put_number(listing->processes, holder->pid);
    sheet_put_text(listing->processes, holder->comm);
    sheet_put_number(listing->processes, (double)holder->numbers.count);
    sheet_put(listing->processes, limits && scan_keyed(limits, "Max open files", &limit)
                                      ? value_number((double)limit)
                                      : value_unknown(UNREAD));
    for (int type = TYPE_FILE; type <= TYPE_PIPE; type++)
        sheet_put_number(listing->processes, (double)counts[type]);
}

bool descriptors_list(const struct target *target, sheet_list *sheets, struct visits *visits,
                      struct error *error)
{
    struct listing listing = {
        .host = target->host,
        .processes = sheets_add(sheets, "processes", "Processes by open descriptors",
                                process_columns, COUNT_OF(process_columns)),
    };
    bool good = visit_processes(target, add_holder, &listing, visits, error);

    listing.descriptors = sheets_add(sheets, "descriptors", "Descriptors", descriptor_columns,
                                     COUNT_OF(descriptor_columns));
    ARRAY_SORT(&listing.holders, compare_holders);
    ARRAY_EACH(holder, &listing.holders) {
        if (holder->numbers.count || target->kind == TARGET_TASKS)
            put_holder(&listing, holder);
        free(holder->comm);
        ARRAY_FREE(&holder->numbers);
    }
    ARRAY_FREE(&listing.holders);
    sockets_free(&listing.sockets);
    return good;
}
