/* The table of network interfaces in /proc/net/dev, for the host and for other namespaces. */
#pragma once

#include "collectors/reading.h"

enum { NET_DEV = 1, NET_DEV_FIELDS = 16 };

#define NET_COUNTER(column, heading, position, what, flag, text) \
    { \
        .name = (column), .title = (heading), .file = NET_DEV, .field = (position), \
        .kind = COUNTER, .unit = (what), .flags = (flag), .help = (text) \
    }

#define NET_TRAFFIC_METRICS \
    NET_COUNTER("net_received", "RECEIVED/s", 1, BYTES, 0, "Bytes received"), \
        NET_COUNTER("net_sent", "SENT/s", 9, BYTES, 0, "Bytes sent"), \
    { \
        .name = "net", .kind = DERIVED, .unit = BYTES, .show = PER_SECOND, .flags = HIDDEN, \
        .title = "NET/s", .formula = "net_received + net_sent", .help = "Bytes received and sent" \
    }

/* The name comes first. */
enum { INTERFACE_METRIC_COUNT = 12 };
extern const struct metric interface_metrics[INTERFACE_METRIC_COUNT];

struct interface {
    const char *name;
    int64_t fields[NET_DEV_FIELDS];
    size_t count;
};

/* Cuts the next interface out of *text, in place. */
bool interface_parse(char **text, struct interface *interface);
/* Stores it in a row of a block of interface_metrics. */
void interface_store(const struct block *block, uint32_t row, const struct interface *interface,
                     int64_t span);
