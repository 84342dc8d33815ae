#include "collectors/disk/topology.h"

#include <string.h>

#include "base/scan.h"
#include "base/text.h"

static void replace_byte(char *text, char from, char to)
{
    while (text && (text = strchr(text, from)))
        *text = to;
}

/* A partition's folder lies within its disk's. */
static char *whole_disk(struct host *host, const char *folder)
{
    char *link = host_read_link(host, "%s", folder);
    char *slash = link ? strrchr(link, '/') : NULL;

    if (!slash)
        return NULL;
    *slash = '\0';
    return copy_text(path_leaf(link));
}

static char *first_below(struct host *host, const char *folder)
{
    DIR *below = host_open_folder(host, "%s/slaves", folder);
    char *first = NULL;

    for (const struct dirent *entry; below && (entry = readdir(below));)
        if (entry->d_name[0] != '.' && (!first || strverscmp(entry->d_name, first) < 0))
            replace_text(&first, entry->d_name);
    if (below)
        closedir(below);
    return first;
}

void disk_locate(struct host *host, const char *name, struct disk_place *place)
{
    char *folder = format_text("/sys/class/block/%s", name);
    int64_t hidden = 0;

    /* sysfs spells cciss/c0d0 as cciss!c0d0. */
    replace_byte(folder + strlen("/sys/class/block/"), '/', '!');

    bool partition = host_has(host, "%s/partition", folder);
    disk_place_free(place);
    place->parent = partition ? whole_disk(host, folder) : first_below(host, folder);
    replace_byte(place->parent, '!', '/');

    char *alias = host_read(host, "%s/dm/name", folder);
    replace_text(&place->alias, alias ? scan_line(&alias) : NULL);
    /* Hidden devices are the paths of an NVMe namespace, and a loop device's file is on a disk. */
    host_read_number(host, &hidden, "%s/hidden", folder);
    place->counted = !partition && !place->parent && !hidden && !host_has(host, "%s/loop", folder);
    free(folder);
}

void disk_place_free(struct disk_place *place)
{
    replace_text(&place->parent, NULL);
    replace_text(&place->alias, NULL);
}
