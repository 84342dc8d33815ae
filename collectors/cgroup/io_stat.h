/* Parsers of the files in which a cgroup reports block I/O. */
#pragma once

#include <sys/types.h>

#include "collectors/cgroup/metrics.h"

struct device_io {
    dev_t device;
    int64_t counters[IO_COUNTERS];
};

typedef ARRAY(struct device_io) device_io_list;

/* Both alter `text`, and add to the list. Unknown keys are skipped. */
void io_stat_parse(char *text, device_io_list *list);
/* One of v1's pair of files. Its Read lines go to `reads`, and its Write lines to the next. */
void blkio_parse(char *text, enum io_counter reads, device_io_list *list);
