/*
 * stepper COLLECTORS: takes a sample for each line of its input, so that a test decides what falls
 * into an interval. The line is a pid. It prints one line of JSON with the raw cells of that
 * process, its children and their threads, or of all for 0; "+name" is what a counter gained,
 * and "+span" the nanoseconds in which the CPU time did.
 */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "cli/collection.h"
#include "export/escape.h"

static void add_cell(struct buffer *out, const struct table *table, uint32_t row, int column)
{
    const struct metric *metric = table_metric(table, column);
    const char *text = cell_text(table, row, column);
    struct growth growth = cell_growth(table, row, column);

    buffer_printf(out, ",\"%s\":", metric->name);
    if (text)
        escape_json(out, text);
    else if (cell_state(table, row, column) == KNOWN)
        buffer_printf(out, "%" PRId64, cell_number(table, row, column, 0));
    else
        buffer_add_text(out, "null");
    if (metric->kind == COUNTER && growth.state == KNOWN)
        buffer_printf(out, ",\"+%s\":%" PRId64, metric->name, growth.amount);
    if (strcmp(metric->name, "cpu") == 0)
        buffer_printf(out, ",\"+span\":%" PRId64, growth.span);
}

static void add_row(struct buffer *out, const char *kind, const struct table *table, uint32_t row,
                    uint64_t owner)
{
    buffer_printf(out, "%s{\"kind\":\"%s\",\"owner\":%" PRIu64, out->length ? "," : "", kind,
                  owner);
    for (int column = 0; column < (int)table->frame->schema.metrics[table->entity].count; column++)
        if (table_metric(table, column)->kind != DERIVED)
            add_cell(out, table, row, column);
    buffer_add_byte(out, '}');
}

static void print_frame(const struct frame *frame, int64_t wanted)
{
    const struct table *processes = &frame->tables[ENTITY_PROCESS];
    const struct table *threads = &frame->tables[ENTITY_THREAD];
    int ppid = table_column(processes, "ppid");
    struct buffer out = { 0 };

    add_row(&out, "host", &frame->tables[ENTITY_HOST], HOST_ROW, 0);
    TABLE_EACH(row, &frame->tables[ENTITY_SOURCE])
        add_row(&out, "source", &frame->tables[ENTITY_SOURCE], row, 0);
    TABLE_EACH(row, processes) {
        uint64_t pid = processes->keys[row].id;

        if (wanted && (int64_t)pid != wanted && cell_number(processes, row, ppid, 0) != wanted)
            continue;
        add_row(&out, "process", processes, row, pid);
        TABLE_EACH_MEMBER(thread, threads, row)
            add_row(&out, "thread", threads, thread, pid);
    }
    printf("[%s]\n", out.data);
    fflush(stdout);
    buffer_free(&out);
}

int main(int argc, char **argv)
{
    struct error error = { .message = "usage: stepper COLLECTORS" };
    struct collection *collection =
        argc == 2 ? collection_open(&(struct options){ 0 }, argv[1], &error) : NULL;

    if (!collection) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }
    for (char line[32]; fgets(line, sizeof line, stdin);) {
        struct focus focus = { 0 };

        words_add(&focus.columns, "wchan");
        collection_prepare(collection, &focus);
        collection_sample(collection, &focus);
        print_frame(collection_frame(collection), strtol(line, NULL, 10));
        frame_settle(collection_frame(collection));
        focus_free(&focus);
    }
    collection_close(collection);
    return 0;
}
