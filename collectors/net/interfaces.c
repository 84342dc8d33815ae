#include "collectors/net/interfaces.h"

#include <string.h>

#include "base/scan.h"

const struct metric interface_metrics[] = {
    { .name = "interface", .kind = TEXT, .help = "The interface's name" },
    NET_TRAFFIC_METRICS,
    NET_COUNTER("packets_received", "PKT-IN/s", 2, NUMBER, 0, "Packets received"),
    NET_COUNTER("packets_sent", "PKT-OUT/s", 10, NUMBER, 0, "Packets sent"),
    NET_COUNTER("receive_errors", NULL, 3, NUMBER, HIDDEN, "Errors while receiving"),
    NET_COUNTER("send_errors", NULL, 11, NUMBER, HIDDEN, "Errors while sending"),
    NET_COUNTER("receive_drops", NULL, 4, NUMBER, HIDDEN, "Incoming packets dropped"),
    NET_COUNTER("send_drops", NULL, 12, NUMBER, HIDDEN, "Outgoing packets dropped"),
    { .name = "net_errors",
      .kind = DERIVED,
      .show = PER_SECOND,
      .title = "ERRORS/s",
      .formula = "receive_errors + send_errors",
      .help = "Errors in either direction" },
    { .name = "net_drops",
      .kind = DERIVED,
      .show = PER_SECOND,
      .title = "DROPS/s",
      .formula = "receive_drops + send_drops",
      .help = "Packets dropped in either direction" },
};

bool interface_parse(char **text, struct interface *interface)
{
    for (char *line; (line = scan_line(text));) {
        char *colon = strrchr(line, ':');

        if (!colon)
            continue;
        *colon = '\0';
        interface->name = line + strspn(line, " ");
        interface->count = scan_numbers(colon + 1, interface->fields, NET_DEV_FIELDS);
        return true;
    }
    return false;
}

void interface_store(const struct block *block, uint32_t row, const struct interface *interface,
                     int64_t span)
{
    cell_set_text(block->table, row, block->first, interface->name);
    block_read_fields(block, row, NET_DEV, interface->fields, interface->count, span);
}
