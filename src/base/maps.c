#include "base/maps.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/scan.h"
#include "base/text.h"

static const char deleted_mark[] = " (deleted)";

/* A number that `after` follows; the line may end in place of a space. */
static bool take_number(char **text, int base, char after, uint64_t *number)
{
    char *end;

    if (!isxdigit((unsigned char)**text))
        return false;
    *number = strtoull(*text, &end, base);
    if (end == *text || (*end != after && (*end || after != ' ')))
        return false;
    *text = end + (*end != '\0');
    return true;
}

bool maps_cut_deleted(char *path)
{
    bool deleted = text_ends_with(path, deleted_mark);

    if (deleted)
        path[strlen(path) - strlen(deleted_mark)] = '\0';
    return deleted;
}

bool maps_parse_line(char *line, struct maps_entry *entry)
{
    uint64_t major, minor;

    if (!take_number(&line, 16, '-', &entry->start) || !take_number(&line, 16, ' ', &entry->end) ||
        entry->end < entry->start || strcspn(line, " ") != 4 || !line[4])
        return false;
    entry->readable = line[0] == 'r';
    entry->writable = line[1] == 'w';
    entry->executable = line[2] == 'x';
    entry->shared = line[3] == 's';
    line += 5;
    if (!take_number(&line, 16, ' ', &entry->offset) || !take_number(&line, 16, ':', &major) ||
        !take_number(&line, 16, ' ', &minor) || !take_number(&line, 10, ' ', &entry->inode))
        return false;
    entry->major = (unsigned)major;
    entry->minor = (unsigned)minor;
    line += strspn(line, " ");
    entry->path = line;
    entry->deleted = maps_cut_deleted(line);
    return true;
}

bool maps_next(char **text, struct maps_entry *entry)
{
    for (char *line; (line = scan_line(text));)
        if (maps_parse_line(line, entry))
            return true;
    return false;
}
