#include "collectors/inventory/parts.h"

#include <string.h>

#include "base/map.h"
#include "base/quantity.h"
#include "base/scan.h"
#include "base/text.h"
#include "base/words.h"
#include "collectors/disk/topology.h"

enum { SECTOR = 512 };

void field_text(struct stocktaking *stock, const char *text)
{
    const char *start = text ? text + strspn(text, " \t") : "";
    size_t length = strcspn(start, "\n");

    while (length && start[length - 1] == ' ')
        length--;

    char *line = copy_bytes(start, length);
    text_sanitize(&stock->rows, line);
    buffer_add_byte(&stock->rows, '\t');
    free(line);
}

void field_number(struct stocktaking *stock, int64_t number)
{
    if (number >= 0)
        buffer_printf(&stock->rows, "%lld", (long long)number);
    buffer_add_byte(&stock->rows, '\t');
}

void end_row(struct stocktaking *stock)
{
    buffer_add_byte(&stock->rows, '\n');
}

int64_t number_in(const char *text, int64_t scale)
{
    int64_t number;

    return text && scan_number(&text, &number) && !__builtin_mul_overflow(number, scale, &number)
               ? number
               : -1;
}

/* Cuts out what lies between the first `open` and the `close` after it, if there is one. */
static char *enclosed(char *text, char open, char close)
{
    char *start = text ? strchr(text, open) : NULL;

    if (!start)
        return text;
    *strchrnul(++start, close) = '\0';
    return start;
}

static const char *name_system(struct host *host)
{
    static const char key[] = "PRETTY_NAME=";
    char *text = host_read(host, "/etc/os-release");

    if (!text)
        text = host_read(host, "/usr/lib/os-release");
    for (char *line; text && (line = scan_line(&text));)
        if (text_starts_with(line, key))
            return enclosed(line + strlen(key), '"', '"');
    return NULL;
}

void read_system(struct stocktaking *stock)
{
    struct host *host = stock->host;

    field_text(stock, host_read(host, "/proc/sys/kernel/hostname"));
    field_text(stock, name_system(host));
    field_text(stock, host_read(host, "/proc/sys/kernel/osrelease"));
    field_text(stock, host_read(host, "/proc/sys/kernel/version"));
    field_text(stock, host_read(host, "/proc/cmdline"));
    field_number(stock, number_in(host_read(host, "/proc/uptime"), 1));
    field_text(stock, host_read(host, "/sys/class/dmi/id/product_name"));
    end_row(stock);
}

void read_memory(struct stocktaking *stock)
{
    static const char *const keys[] = { "MemTotal", "SwapTotal", "Hugepagesize", "Hugetlb" };
    const char *text = host_read(stock->host, "/proc/meminfo");

    field_number(stock, stock->host->page_size);
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        field_number(stock, number_in(text ? scan_find(text, keys[i]) : NULL, KIB));
    field_text(
        stock,
        enclosed(host_read(stock->host, "/sys/kernel/mm/transparent_hugepage/enabled"), '[', ']'));
    end_row(stock);
}

static void read_disk(struct stocktaking *stock, const char *name)
{
    struct host *host = stock->host;
    int64_t size = number_in(host_read(host, "/sys/class/block/%s/size", name), SECTOR);
    struct disk_place place = { 0 };

    if (size == 0)
        return;
    disk_locate(host, name, &place);
    field_text(stock, name);
    field_text(stock, place.parent ? place.parent : "-");
    field_number(stock, size);
    if (host_has(host, "/sys/class/block/%s/partition", name)) {
        buffer_add_text(&stock->rows, "-\t-\t-\t");
    } else {
        field_text(stock, host_read(host, "/sys/class/block/%s/queue/rotational", name));
        field_text(stock, enclosed(host_read(host, "/sys/class/block/%s/queue/scheduler", name),
                                   '[', ']'));
        field_text(stock, place.alias ? place.alias
                                      : host_read(host, "/sys/class/block/%s/device/model", name));
    }
    end_row(stock);
    disk_place_free(&place);
}

static int compare_names(const void *a, const void *b)
{
    return strverscmp(*(char *const *)a, *(char *const *)b);
}

void read_disks(struct stocktaking *stock)
{
    DIR *folder = host_open_folder(stock->host, "/sys/class/block");
    struct words names = { 0 };

    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        if (*entry->d_name != '.')
            words_add(&names, entry->d_name);
    if (folder)
        closedir(folder);
    ARRAY_SORT(&names, compare_names);
    ARRAY_EACH(name, &names)
        read_disk(stock, *name);
    words_free(&names);
}

/* Storage of any kind, but not the hundreds of virtual and bind mounts that containers bring. */
static bool is_storage(const struct mount *mount, struct map *seen)
{
    struct key key = KEY((uint64_t)mount->major << 32 | mount->minor, 0);
    bool repeats = map_find(seen, key) && strcmp(mount->root, "/") != 0;

    map_put(seen, key);
    return strcmp(mount->point, "/") == 0 ||
           (!repeats &&
            (mount->major || strchr(mount->source, '/') || !strcmp(mount->type, "zfs")));
}

void read_mounts(struct stocktaking *stock)
{
    const char *found = host_read(stock->host, "/proc/self/mountinfo");
    char *copy = copy_text(found ? found : ""), *text = copy;
    struct map seen = { 0 };

    for (struct mount mount; scan_mount(&text, &mount);) {
        if (!is_storage(&mount, &seen))
            continue;

        const char *device =
            host_read_link(stock->host, "/sys/dev/block/%u:%u", mount.major, mount.minor);
        field_text(stock, device ? path_leaf(device) : "-");
        field_text(stock, mount.type);
        field_number(stock, text_starts_with(mount.options, "ro"));
        field_text(stock, mount.source);
        text_sanitize(&stock->rows, mount.point);
        buffer_add_text(&stock->rows, "\t\n");
    }
    map_free(&seen);
    free(copy);
}

/* The mount options of a v1 hierarchy name its controllers, among other things. */
static char *name_controllers(struct host *host, const struct hierarchy *hierarchy)
{
    char *text = hierarchy->unified ? host_read(host, "%s/cgroup.controllers", hierarchy->point)
                                    : host_read(host, "/proc/self/mountinfo");
    struct words names = { 0 };

    if (!text)
        return NULL;
    if (hierarchy->unified && *text)
        words_split(&names, scan_line(&text), ' ');
    for (struct mount mount; !names.count && scan_mount(&text, &mount);)
        if (strcmp(mount.point, hierarchy->point) == 0 && strcmp(mount.type, "cgroup") == 0)
            words_split(&names, mount.options + strcspn(mount.options, ","), ',');

    char *list = names.count ? words_join(&names, ",") : copy_text("-");
    words_free(&names);
    return list;
}

void read_cgroups(struct stocktaking *stock)
{
    const char *layout = !layout_unified(stock->layout) ? "v1" : "v2";

    ARRAY_EACH(hierarchy, &stock->layout->hierarchies)
        if (!hierarchy->unified && layout_unified(stock->layout))
            layout = "hybrid";
    ARRAY_EACH(hierarchy, &stock->layout->hierarchies) {
        char *controllers = name_controllers(stock->host, hierarchy);

        field_text(stock, layout);
        field_number(stock, hierarchy->unified ? 2 : 1);
        field_text(stock, hierarchy->point);
        field_text(stock, controllers);
        end_row(stock);
        free(controllers);
    }
}
