#include "collectors/cgroup/io_stat.h"

#include <string.h>
#include <sys/sysmacros.h>

#include "base/scan.h"
#include "base/text.h"

static bool parse_device(const char *word, dev_t *device)
{
    int64_t major, minor;

    if (!scan_number(&word, &major) || *word++ != ':' || !scan_number(&word, &minor) || *word)
        return false;
    *device = makedev((unsigned)major, (unsigned)minor);
    return true;
}

static void store(device_io_list *list, dev_t device, int counter, const char *text)
{
    size_t place = list->count;
    int64_t number;

    /* Idle devices can be hundreds, and are left out. */
    if (!text || !scan_number(&text, &number) || number <= 0)
        return;
    while (place && list->items[place - 1].device != device)
        place--;
    if (!place) {
        ARRAY_PUSH(list, (struct device_io){ .device = device });
        place = list->count;
    }
    list->items[place - 1].counters[counter] = number;
}

/* Some kernels print no newline after a device without counts, so values follow the last one. */
void io_stat_parse(char *text, device_io_list *list)
{
    static const char *const keys[IO_COUNTERS] = { "rbytes=", "wbytes=", "rios=", "wios=" };

    for (char *line; (line = scan_line(&text));) {
        dev_t device = 0;

        for (const char *word; (word = scan_word(&line));) {
            if (parse_device(word, &device) || !device)
                continue;
            for (int i = 0; i < IO_COUNTERS; i++)
                if (text_starts_with(word, keys[i]))
                    store(list, device, i, word + strlen(keys[i]));
        }
    }
}

void blkio_parse(char *text, enum io_counter reads, device_io_list *list)
{
    for (char *line; (line = scan_line(&text));) {
        const char *name = scan_word(&line), *direction = scan_word(&line);
        dev_t device;

        if (!direction || !parse_device(name, &device))
            continue;
        if (strcmp(direction, "Read") == 0)
            store(list, device, (int)reads, scan_word(&line));
        else if (strcmp(direction, "Write") == 0)
            store(list, device, (int)reads + 1, scan_word(&line));
    }
}
