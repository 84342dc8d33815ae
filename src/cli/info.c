/* hptop info: what this machine is made of, or the one that made a recording. */
#include "cli/output.h"
#include "collectors/inventory/inventory.h"
#include "export/sheets.h"
#include "model/format.h"
#include "store/cursor.h"
#include "store/recording.h"

static bool read_machine(const struct options *options, sheet_list *sheets, struct error *error)
{
    struct host *host =
        options->snapshots ? host_open_snapshots(options->snapshots, error) : host_open(error);

    if (!host)
        return false;

    struct cgroup_layout *layout = layout_open(host);
    inventory_of_machine(host, layout, sheets);
    layout_free(layout);
    host_close(host);
    return true;
}

static bool read_recording(const char *path, sheet_list *sheets, struct error *error)
{
    /* The screen's first frame is a mere glance, but the inventory is in every one after it. */
    enum { FRAMES_TO_TRY = 4 };
    struct recording *recording = recording_open(path, 0, error);

    if (!recording)
        return false;

    struct cursor *cursor = cursor_create(recording_tape(recording));
    for (int tried = 0; !sheets->count && tried < FRAMES_TO_TRY;) {
        if (cursor_next(cursor)) {
            inventory_of_frame(cursor_frame(cursor), sheets);
            tried++;
        } else if (!recording_more(recording)) {
            break;
        }
    }

    bool good = sheets->count || fail(error,
                                      "%s holds no inventory; it is empty, or was recorded "
                                      "with --without inventory",
                                      recording_name(recording));
    cursor_free(cursor);
    recording_close(recording);
    return good;
}

/* The system's one row of long texts reads better as a line for each. */
static void stand_upright(sheet_list *sheets)
{
    static const struct metric columns[] = { { .name = "item", .unit = WORDS },
                                             { .name = "value", .unit = WORDS } };
    struct sheet *wide = sheets->items[0];
    sheet_list other = { 0 };
    struct sheet *tall = sheets_add(&other, wide->name, wide->title, columns, COUNT_OF(columns));
    struct buffer text = { 0 };

    for (size_t i = 0; i < wide->cells.count; i++) {
        const struct metric *column = &wide->columns.items[i % wide->columns.count];

        buffer_clear(&text);
        format_value(&text, wide->cells.items[i], column->unit);
        sheet_put_text(tall, column->name);
        sheet_put_text(tall, buffer_text(&text));
    }
    buffer_free(&text);
    sheets->items[0] = tall;
    other.items[0] = wide;
    sheets_free(&other);
}

static bool run_info(struct options *options, void *settings UNUSED, struct error *error)
{
    sheet_list sheets = { 0 };
    bool good = options->arguments.count
                    ? read_recording(options->arguments.items[0], &sheets, error)
                    : read_machine(options, &sheets, error);
    FILE *stream = good ? output_open(options, error) : NULL;

    if (stream && output_format(options) == FORMAT_TEXT)
        stand_upright(&sheets);
    if (stream)
        sheets_print(stream, output_format(options), &sheets, true);
    sheets_free(&sheets);
    return output_close(options, stream, stream, error);
}

const struct command info_command = {
    .name = "info",
    .synopsis = "[PATH]",
    .summary = "Describe this machine, or the one that made a recording",
    .examples = "hptop info\tsystem, CPUs, caches, memory, disks and cgroups\n"
                "hptop info --format json\tthe same, for a script",
    .shared = OUTPUT_OPTIONS "snapshots",
    .most_arguments = 1,
    .run = run_info,
};
