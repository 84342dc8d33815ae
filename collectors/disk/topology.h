/* How block devices are stacked, from sysfs. Names are never guessed. */
#pragma once

#include "base/host.h"

/* Owns its texts. Zeroed is empty. */
struct disk_place {
    char *parent; /* the disk of a partition, or the first device under a stacked one */
    char *alias;  /* its device-mapper name */
    bool counted; /* in the host's totals, which take each byte at the lowest layer only */
};

void disk_locate(struct host *host, const char *name, struct disk_place *place);
void disk_place_free(struct disk_place *place);
