#include "collectors/inventory/inventory.h"

#include <string.h>

#include "base/scan.h"
#include "collectors/inventory/parts.h"
#include "collectors/reading.h"

#define OLDEST_INVENTORY (10 * MINUTE)
#define CUT_MARK "...\n"

#define COLUMN(column, measure) \
    { \
        .name = (column), .unit = (measure) \
    }

static const struct metric system_columns[] = {
    COLUMN("hostname", WORDS),       COLUMN("os", WORDS),
    COLUMN("kernel", WORDS),         COLUMN("kernel_build", WORDS),
    COLUMN("kernel_cmdline", WORDS), COLUMN("uptime", SECONDS),
    COLUMN("product", WORDS),
};
static const struct metric processor_columns[] = {
    COLUMN("model", WORDS),  COLUMN("architecture", WORDS), COLUMN("packages", NUMBER),
    COLUMN("cores", NUMBER), COLUMN("threads", NUMBER),     COLUMN("online", WORDS),
};
static const struct metric cpu_columns[] = {
    COLUMN("processor", IDENTIFIER), COLUMN("package", IDENTIFIER), COLUMN("core", IDENTIFIER),
    COLUMN("frequency_max", HERTZ),  COLUMN("siblings", WORDS),
};
static const struct metric cache_columns[] = {
    COLUMN("level", IDENTIFIER), COLUMN("type", WORDS),  COLUMN("size", BYTES),
    COLUMN("line_size", BYTES),  COLUMN("ways", NUMBER), COLUMN("instances", NUMBER),
};
static const struct metric memory_columns[] = {
    COLUMN("page_size", BYTES),     COLUMN("mem_total", BYTES),
    COLUMN("swap_total", BYTES),    COLUMN("huge_page_size", BYTES),
    COLUMN("huge_reserved", BYTES), COLUMN("transparent_huge", WORDS),
};
static const struct metric node_columns[] = {
    COLUMN("node", IDENTIFIER),
    COLUMN("mem_total", BYTES),
    COLUMN("cpus", WORDS),
};
static const struct metric disk_columns[] = {
    COLUMN("disk", WORDS),         COLUMN("parent", WORDS),    COLUMN("size", BYTES),
    COLUMN("rotational", BOOLEAN), COLUMN("scheduler", WORDS), COLUMN("model", WORDS),
};
static const struct metric mount_columns[] = {
    COLUMN("disk", WORDS),   COLUMN("filesystem", WORDS), COLUMN("read_only", BOOLEAN),
    COLUMN("source", WORDS), COLUMN("mount", WORDS),
};
static const struct metric cgroup_columns[] = {
    COLUMN("layout", WORDS),
    COLUMN("version", IDENTIFIER),
    COLUMN("mount", WORDS),
    COLUMN("controllers", WORDS),
};

#define EACH_PART(X) \
    X(system, system_columns, "System") \
    X(processors, processor_columns, "Processors") \
    X(cpus, cpu_columns, "CPUs") \
    X(caches, cache_columns, "Caches") \
    X(memory, memory_columns, "Memory") \
    X(nodes, node_columns, "NUMA nodes") \
    X(disks, disk_columns, "Disks") \
    X(mounts, mount_columns, "Filesystems") \
    X(cgroups, cgroup_columns, "Cgroups")

#define PART(part, columns, title) { #part, title, columns, COUNT_OF(columns), read_##part },
#define METRIC(part, columns, title) \
    { .name = "inventory_" #part, \
      .kind = TEXT, \
      .flags = HIDDEN, \
      .help = title ", as 'hptop info' shows" },

static const struct part {
    const char *name, *title;
    const struct metric *columns;
    size_t count;
    part_reader *read;
} parts[] = { EACH_PART(PART) };

static const struct metric metrics[] = { EACH_PART(METRIC) };
static const struct metric_set sets[] = { METRIC_SET(ENTITY_HOST, metrics), { 0 } };

static struct value parse_field(const char *field, enum unit unit)
{
    int64_t number;

    if (!field || !*field)
        return value_unknown(UNSUPPORTED);
    if (strcmp(field, "-") == 0)
        return value_unknown(NOT_APPLICABLE);
    if (unit == WORDS)
        return value_text(field);
    return scan_number(&field, &number) ? value_number((double)number) : value_unknown(UNREAD);
}

static void add_sheet(sheet_list *sheets, const struct part *part, const char *rows)
{
    struct sheet *sheet = sheets_add(sheets, part->name, part->title, part->columns, part->count);
    char *copy = copy_text(rows), *text = copy;

    for (char *line; (line = scan_line(&text));) {
        if (!strchr(line, '\t')) {
            sheets_add_note(sheets, "%s: the recording had no room for the rest", part->title);
            break;
        }
        for (size_t column = 0; column < part->count; column++)
            sheet_put(sheet, parse_field(strsep(&line, "\t"), part->columns[column].unit));
    }
    free(copy);
}

void inventory_of_machine(struct host *host, const struct cgroup_layout *layout, sheet_list *sheets)
{
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        struct stocktaking stock = { .host = host, .layout = layout };

        parts[i].read(&stock);
        add_sheet(sheets, &parts[i], buffer_text(&stock.rows));
        buffer_free(&stock.rows);
    }
}

void inventory_of_frame(const struct frame *frame, sheet_list *sheets)
{
    const struct table *host = &frame->tables[ENTITY_HOST];

    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        int column = table_column(host, metrics[i].name);
        const char *rows = column != NO_COLUMN && metric_holds_text(table_metric(host, column))
                               ? cell_text(host, HOST_ROW, column)
                               : NULL;

        if (rows)
            add_sheet(sheets, &parts[i], rows);
    }
}

struct inventory {
    struct stocktaking stock;
    struct block cells;
    int64_t due;
};

static void *inventory_open(const struct setup *setup, struct error *error UNUSED)
{
    struct inventory *inventory = NEW(struct inventory);

    inventory->stock = (struct stocktaking){ .host = setup->host, .layout = setup->layout };
    inventory->cells = block_of(setup->frame, &sets[0]);
    return inventory;
}

static void cut_to_fit(struct buffer *rows)
{
    if (rows->length <= LONGEST_TEXT)
        return;

    const char *end = memrchr(rows->data, '\n', LONGEST_TEXT - strlen(CUT_MARK));
    buffer_truncate(rows, end ? end + 1 - rows->data : 0);
    buffer_add_text(rows, CUT_MARK);
}

static bool inventory_sample(void *state, struct sampling *sampling, struct error *error UNUSED)
{
    struct inventory *inventory = state;
    struct buffer *rows = &inventory->stock.rows;

    if (sampling->deadline || sampling->start < inventory->due)
        return true;
    inventory->due = sampling->start + OLDEST_INVENTORY;
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        parts[i].read(&inventory->stock);
        cut_to_fit(rows);
        cell_set_text(inventory->cells.table, HOST_ROW, inventory->cells.first + (int)i,
                      buffer_text(rows));
        buffer_free(rows);
    }
    return true;
}

const struct collector inventory_collector = {
    .name = "inventory",
    .summary = "What the machine is made of, for 'hptop info' on a recording",
    .sets = sets,
    .open = inventory_open,
    .sample = inventory_sample,
    .close = free,
};
