/* The block I/O columns that hosts, disks, cgroups and tasks have in common. */
#pragma once

#include "collectors/reading.h"

/* Each starts a row of a metric table, which goes on to say where it is read. */
#define IO_READ(text) \
    .name = "io_read", .title = "READ/s", .kind = COUNTER, .unit = BYTES, .help = (text)
#define IO_WRITE(text) \
    .name = "io_write", .title = "WRITE/s", .kind = COUNTER, .unit = BYTES, .help = (text)

#define BLOCK_METRIC \
    { \
        .name = "block", .title = "BLOCK/s", .kind = DERIVED, .unit = BYTES, .show = PER_SECOND, \
        .flags = HIDDEN, .formula = "io_read + io_write", .help = "Bytes read and written" \
    }
