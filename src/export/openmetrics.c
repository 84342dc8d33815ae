#include "export/openmetrics.h"

#include <string.h>

#include "base/text.h"
#include "export/escape.h"
#include "model/format.h"
#include "query/judge.h"
#include "query/query.h"

enum { MOST_LABELS = 5 };

static const struct family {
    enum entity entity;
    const char *prefix;
    const char *labels[MOST_LABELS]; /* columns; never the command line */
} families[] = {
    { ENTITY_HOST, "host", { NULL } },
    { ENTITY_CGROUP, "cgroup", { "cgroup", "container" } },
    { ENTITY_DISK, "disk", { "disk" } },
    { ENTITY_NET, "interface", { "interface" } },
    { ENTITY_PROCESS, "process", { "pid", "comm", "user", "container" } },
    { ENTITY_FINDING, "finding", { "rule", "subject", "culprit" } },
};

struct writer {
    struct buffer *out;
    const struct frame *frame;
    const struct exposition *exposition;
    struct catalog *catalog;
    row_list rows;
    struct words labels; /* of each row, ready to print */
    char *described;     /* the name that HELP and TYPE were last given for */
};

static void add_label(struct buffer *labels, const char *name, struct value value)
{
    struct buffer text = { 0 };

    if (!value_known(value))
        return;
    format_value(&text, value, IDENTIFIER);
    buffer_printf(labels, "%s%s=\"", labels->length ? "," : "", name);
    escape_label(labels, buffer_text(&text));
    buffer_add_byte(labels, '"');
    buffer_free(&text);
}

static void describe(struct writer *writer, const char *name, bool counter, const char *help)
{
    const char *suffix = counter && !writer->exposition->openmetrics ? "_total" : "";

    if (writer->described && strcmp(writer->described, name) == 0)
        return;
    replace_text(&writer->described, name);
    buffer_printf(writer->out, "# HELP %s%s %s\n# TYPE %s%s %s\n", name, suffix, help, name, suffix,
                  counter ? "counter" : "gauge");
}

static void add_sample(struct writer *writer, const char *name, bool counter, const char *labels,
                       double number)
{
    buffer_printf(writer->out, "%s%s%s%s%s ", name, counter ? "_total" : "", *labels ? "{" : "",
                  labels, *labels ? "}" : "");
    format_exact(writer->out, number);
    buffer_add_byte(writer->out, '\n');
}

/* Counters as they stand, and what holds at this moment; Prometheus makes its own rates. */
static bool is_exported(const struct writer *writer, int column)
{
    const struct metric *metric = catalog_metric(writer->catalog, column);

    if (metric->unit == WORDS || metric->unit == IDENTIFIER ||
        text_starts_with(metric->name, "self_") || strcmp(metric->name, "exited") == 0)
        return false;
    if (metric->kind == DERIVED)
        return !(metric->flags & HIDDEN) && (text_ends_with(metric->name, "_limit") ||
                                             (metric->unit == BYTES && metric->show != PER_SECOND));
    /* A sum over threads would fall whenever one of them exits. */
    return writer->catalog->bindings.items[column].own != NO_COLUMN &&
           (metric->kind == COUNTER || !(metric->flags & HIDDEN));
}

static const char *unit_suffix(const struct metric *metric)
{
    if (metric->unit == PERCENT)
        return metric->kind == COUNTER                 ? "_seconds"
               : text_starts_with(metric->name, "cpu") ? "_cores"
                                                       : "_ratio";
    if (metric->unit == SECONDS)
        return "_seconds";
    return metric->unit == BYTES ? "_bytes" : metric->unit == HERTZ ? "_hertz" : "";
}

static void add_column(struct writer *writer, const struct family *family, int column)
{
    const struct metric *metric = catalog_metric(writer->catalog, column);
    bool counter = metric->kind == COUNTER;
    /* The kernel's kinds of CPU time are one metric with a label. */
    const char *mode = family->entity == ENTITY_HOST && text_starts_with(metric->name, "time_")
                           ? metric->name + strlen("time_")
                           : NULL;
    char *name = format_text("hptop_%s_%s%s", family->prefix, mode ? "cpu" : metric->name,
                             unit_suffix(metric));
    char *mode_label = mode ? format_text("mode=\"%s\"", mode) : NULL;

    for (size_t i = 0; i < writer->rows.count; i++) {
        const struct subject row = { writer->catalog, writer->frame, &writer->rows.items[i], 1 };
        struct value value = counter ? evaluate_total(&row, column) : evaluate_column(&row, column);

        if (!value_known(value))
            continue;
        describe(writer, name, counter,
                 mode ? "CPU time by mode; guest time is in user and nice too" : metric->help);
        add_sample(writer, name, counter, mode ? mode_label : writer->labels.items[i],
                   value.number / (metric->unit == PERCENT && !counter ? 100 : 1));
    }
    free(name);
    free(mode_label);
}

static void add_top_processes(struct writer *writer, const char *sort)
{
    struct query_request request = { .view = &views[VIEW_PROCS],
                                     .sort = sort,
                                     .filter = "not exited" };
    struct query *query = query_create();
    struct error unused;

    if (query_configure(query, &request, &writer->frame->schema, &unused))
        query_run(query, writer->frame);
    for (size_t i = 0; i < MIN(query->rows.count, writer->exposition->processes); i++) {
        uint32_t row = query_subject(query, i).rows[0];
        bool listed = false;

        ARRAY_EACH(earlier, &writer->rows)
            listed |= *earlier == row;
        if (!listed)
            ARRAY_PUSH(&writer->rows, row);
    }
    query_free(query);
}

/* Two rows with one set of labels would spoil the whole scrape, so the later one is left out. */
static void choose_rows(struct writer *writer, const struct family *family)
{
    struct buffer labels = { 0 };
    struct map seen = { 0 };
    size_t kept = 0;

    writer->rows.count = 0;
    if (family->entity == ENTITY_PROCESS) {
        add_top_processes(writer, "cpu");
        add_top_processes(writer, "mem");
    } else {
        scope_select(&(struct scope){ 0 }, writer->frame, family->entity, &writer->rows);
    }
    ARRAY_EACH(row, &writer->rows) {
        buffer_clear(&labels);
        for (const char *const *column = family->labels; *column; column++)
            add_label(&labels, *column,
                      evaluate_named(writer->catalog, writer->frame, *row, *column));
        if (map_put(&seen, key_of_text(buffer_text(&labels)))->number++ == 0) {
            writer->rows.items[kept++] = *row;
            words_add(&writer->labels, buffer_text(&labels));
        }
    }
    writer->rows.count = kept;
    map_free(&seen);
    buffer_free(&labels);
}

static void add_family(struct writer *writer, const struct family *family)
{
    writer->catalog = catalog_create(family->entity);
    catalog_update(writer->catalog, &writer->frame->schema);
    choose_rows(writer, family);
    for (int column = 0; (size_t)column < catalog_names(writer->catalog).count; column++)
        if (is_exported(writer, column))
            add_column(writer, family, column);
    words_free(&writer->labels);
    catalog_free(writer->catalog);
}

/* Every rule has a series at all times, so that an alert can tell "none" from "not scraped". */
static void add_rule_counts(struct writer *writer)
{
    struct buffer labels = { 0 };

    ARRAY_EACH(rule, writer->exposition->rules) {
        double count = 0;

        if (!rule->enabled)
            continue;
        TABLE_EACH(row, &writer->frame->tables[ENTITY_FINDING])
            count += strcmp(finding_text(writer->frame, row, "rule"), rule->name) == 0;
        buffer_clear(&labels);
        add_label(&labels, "rule", value_text(rule->name));
        describe(writer, "hptop_findings", false, "Findings that stand, by rule");
        add_sample(writer, "hptop_findings", false, labels.data, count);
    }
    buffer_free(&labels);
}

static void add_identity(struct writer *writer)
{
    struct catalog *host = catalog_create(ENTITY_HOST);
    struct buffer labels = { 0 };

    add_label(&labels, "version", value_text(writer->exposition->version));
    add_label(&labels, "hostname", evaluate_named(host, writer->frame, HOST_ROW, "hostname"));
    add_label(&labels, "kernel", evaluate_named(host, writer->frame, HOST_ROW, "kernel"));
    describe(writer, "hptop_info", false, "The versions of hptop and the kernel");
    add_sample(writer, "hptop_info", false, buffer_text(&labels), 1);
    describe(writer, "hptop_sample_timestamp_seconds", false, "When these values were read");
    add_sample(writer, "hptop_sample_timestamp_seconds", false, "",
               (double)writer->frame->stamp.wall / 1e9);
    buffer_free(&labels);
    catalog_free(host);
}

void openmetrics_write(struct buffer *out, const struct frame *frame,
                       const struct exposition *exposition)
{
    struct writer writer = { .out = out, .frame = frame, .exposition = exposition };

    add_identity(&writer);
    for (size_t i = 0; i < COUNT_OF(families); i++)
        add_family(&writer, &families[i]);
    add_rule_counts(&writer);
    buffer_add_text(out, "# EOF\n");
    ARRAY_FREE(&writer.rows);
    free(writer.described);
}
