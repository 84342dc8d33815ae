/*
 * A stranger's recording may give a well-known name to a metric of any kind. Its frames, each a
 * sized stamp and changes, go through the rules, -G, dump and report, and their texts stay text.
 */
#include "common.h"
#include "export/charts.h"
#include "export/html.h"
#include "export/rows.h"
#include "export/sheets.h"
#include "model/histogram.h"
#include "query/attach.h"
#include "query/judge.h"
#include "store/codec.h"
#include "store/record.h"

enum { MOST_FRAMES = 4, MOST_FUZZED_ROWS = 64, TOP = 3 };

static void dump(FILE *stream, const struct frame *frame, const struct view *view, size_t choice)
{
    const struct query_request request = { .view = view, .all_columns = true, .tree = true };
    struct attachment attachment = { 0 };
    struct query *query = query_create();
    struct error error;

    if (choice % 2 && attachment_set(&attachment, frame, "web", &error))
        query->scope.cgroup = copy_text(attachment.path);
    if (query_configure(query, &request, &frame->schema, &error)) {
        struct row_export *export = row_export_create(stream, choice % (FORMAT_CSV + 1), query);

        query_run(query, frame);
        row_export_print(export, query);
        row_export_free(export);
    }
    attachment_clear(&attachment);
    query_free(query);
}

static void draw_histograms(const struct table *table, sheet_list *sheets)
{
    for (int column = 0; (size_t)column < table->columns.count; column++)
        TABLE_EACH(row, table)
            if (table_metric(table, column)->kind == HISTOGRAM && cell_text(table, row, column))
                histogram_draw(sheets, "bins", cell_text(table, row, column));
}

static void report(FILE *stream, const struct digest *digest, size_t choice)
{
    enum format format = choice % (FORMAT_CSV + 1);
    sheet_list sheets = { 0 };
    struct buffer page = { 0 };

    digest_tabulate(digest, TOP, format != FORMAT_TEXT, &sheets);
    sheets_print(stream, format, &sheets, true);
    html_write(&page, digest, &sheets);
    charts_write(&page, digest);
    REQUIRE(!strstr(buffer_text(&page), "<script"));
    fputs(buffer_text(&page), stream);
    buffer_free(&page);
    sheets_free(&sheets);
}

static bool next_frame(struct bytes *in, struct frame *frame, uint64_t sequence)
{
    struct bytes payload = take_sized(in);
    struct stamp stamp = stamp_take(&payload, &(struct record){ .sequence = sequence });

    if (in->failed || payload.failed || !codec_read_changes(payload, frame))
        return false;
    frame->stamp = stamp;
    frame->stamp.wall = stamp.boot;
    for (int entity = 0; entity < ENTITY_COUNT; entity++)
        if (frame->tables[entity].end > MOST_FUZZED_ROWS)
            return false;
    return true;
}

static void print_all(FILE *stream, struct bytes in, size_t choice)
{
    struct frame *frame = frame_create();
    struct digest *digest = digest_create();
    rule_list rules = { 0 };
    sheet_list sheets = { 0 };

    rules_add_built_in(&rules);

    struct judge *judge = judge_create(&rules);
    for (uint64_t i = 0; i < MOST_FRAMES && next_frame(&in, frame, i); i++) {
        digest_add(digest, frame, choice % 2 ? judge_afresh(judge, frame) : frame);
        for (int view = 0; view < VIEW_COUNT; view++)
            dump(stream, frame, &views[view], choice + i);
        draw_histograms(&frame->tables[ENTITY_THREAD], &sheets);
    }
    sheets_print(stream, FORMAT_TEXT, &sheets, true);
    if (digest->frames)
        report(stream, digest, choice);
    sheets_free(&sheets);
    judge_free(judge);
    rules_free(&rules);
    digest_free(digest);
    frame_free(frame);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct bytes in = bytes_of(data, size);
    size_t choice = take_fixed(&in, 1), length;
    char *printed;
    FILE *stream = open_memstream(&printed, &length);

    print_all(stream, in, choice);
    fclose(stream);
    REQUIRE(strlen(printed) == length && !strchr(printed, '\033'));
    free(printed);
    return 0;
}
