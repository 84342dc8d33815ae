/* The interfaces of hptop's own network namespace, and their sum for the host. */
#include <errno.h>
#include <string.h>

#include "collectors/net/interfaces.h"

static const struct metric totals[] = { NET_TRAFFIC_METRICS };

static const struct metric_set sets[] = {
    METRIC_SET(ENTITY_NET, interface_metrics),
    METRIC_SET(ENTITY_HOST, totals),
    { 0 },
};

enum role { LOOPBACK, VIRTUAL, PHYSICAL };

struct nets {
    struct host *host;
    struct block rows, totals;
    struct kept_file dev;
    struct map seen;
    ARRAY(enum role) roles; /* by row */
    int64_t confirmed;
};

static void *nets_open(const struct setup *setup, struct error *error UNUSED)
{
    struct nets *nets = NEW(struct nets);

    nets->host = setup->host;
    nets->rows = block_of(setup->frame, &sets[0]);
    nets->totals = block_of(setup->frame, &sets[1]);
    return nets;
}

static void read_interface(struct nets *nets, const struct interface *interface, int64_t span)
{
    uint32_t row = table_add(nets->rows.table, key_of_text(interface->name), NO_ROW, ROW_ADDED);

    if (row == NO_ROW)
        return;
    if (nets->rows.table->lives[row] == ROW_ADDED) {
        bool physical = host_has(nets->host, "/sys/class/net/%s/device", interface->name);

        ARRAY_RESERVE(&nets->roles, row + 1);
        nets->roles.items[row] = physical                             ? PHYSICAL
                                 : strcmp(interface->name, "lo") != 0 ? VIRTUAL
                                                                      : LOOPBACK;
    }
    interface_store(&nets->rows, row, interface, span);
    map_put(&nets->seen, KEY(row, 0));
}

/* Bridges and veth pairs repeat what the hardware carries, but a container has nothing else. */
static void add_up(struct nets *nets, int64_t span)
{
    enum role counted = VIRTUAL;

    TABLE_EACH(row, nets->rows.table)
        counted = MAX(counted, nets->roles.items[row]);
    block_start_totals(&nets->totals, span);
    TABLE_EACH(row, nets->rows.table)
        if (nets->roles.items[row] == counted)
            block_add_growth(&nets->totals, &nets->rows, row, span);
}

static bool nets_sample(void *state, struct sampling *sampling, struct error *error)
{
    struct nets *nets = state;
    char *text = host_reread_list(nets->host, &nets->dev, "/proc/net/dev");
    int cause = errno;
    int64_t span = sampling_span(sampling, &nets->confirmed);

    map_clear(&nets->seen);
    for (struct interface interface; text && interface_parse(&text, &interface);)
        read_interface(nets, &interface, span);
    table_keep_only(nets->rows.table, &nets->seen);
    if (!text) {
        block_set_unknown(&nets->totals, HOST_ROW, NET_DEV, state_of_errno(cause));
        return fail_system(error, cause, "cannot read /proc/net/dev");
    }
    add_up(nets, span);
    return true;
}

static void nets_close(void *state)
{
    struct nets *nets = state;

    host_forget(nets->host, &nets->dev);
    map_free(&nets->seen);
    ARRAY_FREE(&nets->roles);
    free(nets);
}

const struct collector net_collector = {
    .name = "net",
    .summary = "Network interfaces, from /proc/net/dev",
    .sets = sets,
    .open = nets_open,
    .sample = nets_sample,
    .close = nets_close,
};
