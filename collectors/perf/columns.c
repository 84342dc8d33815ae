#include "collectors/perf/columns.h"

#include <ctype.h>
#include <string.h>

#include "model/cell.h"

static const enum entity entities[] = { ENTITY_CPU, ENTITY_CGROUP, ENTITY_PROCESS, ENTITY_THREAD };

static bool is_taken(const struct schema *schema, const char *name)
{
    for (size_t i = 0; i < COUNT_OF(entities); i++)
        if (schema_find(schema, entities[i], name) != NO_COLUMN)
            return true;
    return false;
}

/* A name that a filter can hold, and that no other collector has. */
static const char *column_name(struct perf_columns *columns, const struct schema *schema,
                               const char *event)
{
    int known = words_find(&columns->events, event);

    if (known >= 0)
        return columns->names.items[known];

    char *name = copy_text(event);
    for (char *letter = name; *letter; letter++)
        *letter = (char)(isalnum((unsigned char)*letter) ? *letter | ('a' ^ 'A') : '_');
    while (!isalpha((unsigned char)*name) || is_taken(schema, name)) {
        char *longer = format_text("perf_%s", name);

        free(name);
        name = longer;
    }
    words_add(&columns->events, event);
    words_add(&columns->names, name);
    free(name);
    return columns->names.items[columns->names.count - 1];
}

static void add_everywhere(struct schema *schema, const struct metric *metric)
{
    for (size_t i = 0; i < COUNT_OF(entities); i++) {
        int column = schema_add_set(schema, &(struct metric_set){ entities[i], metric, 1 });

        schema_set_flags(schema, entities[i], column, metric->flags);
    }
}

/* A column cannot leave the schema, so those that the new plan does not bring back stay hidden. */
static void hide_all(const struct perf_columns *columns, struct schema *schema)
{
    for (size_t i = 0; i < COUNT_OF(entities); i++)
        for (size_t known = 0; known < columns->names.count; known++)
            schema_set_flags(schema, entities[i],
                             schema_find(schema, entities[i], columns->names.items[known]), HIDDEN);
}

static void add_event(struct schema *schema, const struct hptop_event *event, const char *name,
                      bool shown)
{
    bool clock = hptop_event_is_clock(event);
    char *title =
        format_text("%s%s%s", event->name, event->user_only ? ":u" : "", clock ? "%" : "/s");
    char *help = format_text("The perf event %s%s%s%s", event->name,
                             event->user_only ? ", on the user side only" : "",
                             event->problem ? "; " : "", event->reason);

    add_everywhere(schema, &(struct metric){ .name = name,
                                             .title = title,
                                             .help = help,
                                             .kind = COUNTER,
                                             .unit = clock ? PERCENT : NUMBER,
                                             .scale = clock ? NANO : 1,
                                             .show = clock ? PERCENT_OF_TIME : PER_SECOND,
                                             .flags = shown ? REQUESTED : 0 });
    free(title);
    free(help);
}

static void add_ratio(struct perf_columns *columns, struct schema *schema,
                      const struct hptop_plan *plan, const struct hptop_ratio *ratio, bool tacit)
{
    const struct hptop_event *dividend = &plan->events[ratio->dividend],
                             *divisor = &plan->events[ratio->divisor];
    char *formula =
        format_text("growth(%s) / growth(%s) %c %.0f", column_name(columns, schema, dividend->name),
                    column_name(columns, schema, divisor->name), ratio->factor < 1 ? '/' : '*',
                    MAX(ratio->factor, 1 / ratio->factor));
    bool shown = !tacit || (!dividend->problem && !divisor->problem);

    add_everywhere(schema, &(struct metric){ .name = column_name(columns, schema, ratio->name),
                                             .title = ratio->name,
                                             .help = ratio->description,
                                             .kind = DERIVED,
                                             .formula = formula,
                                             .unit = ratio->percent ? PERCENT : RATIO,
                                             .flags = shown ? REQUESTED : 0 });
    free(formula);
}

void perf_columns_bind(struct perf_columns *columns, struct schema *schema,
                       const struct hptop_plan *plan, bool tacit)
{
    struct metric multiplexed = {
        .name = "multiplexed",
        .title = "MUX%",
        .unit = PERCENT,
        .sum = LARGEST,
        .flags = REQUESTED,
        .help = "Share of the time in which an event had no hardware counter, and was estimated",
    };
    bool hardware = false;

    hide_all(columns, schema);
    for (int event = 0; event < plan->event_count; event++) {
        const struct hptop_event *wanted = &plan->events[event];
        const char *name = column_name(columns, schema, wanted->name);

        add_event(schema, wanted, name, !tacit || !wanted->problem);
        for (size_t i = 0; i < COUNT_OF(entities); i++)
            columns->of[entities[i]].events[event] = schema_find(schema, entities[i], name);
        hardware |= !wanted->problem && !hptop_event_is_software(wanted);
    }
    /* A clock's column is a share of wall time already. */
    for (int i = 0; i < plan->ratio_count; i++)
        if (plan->ratios[i].divisor != HPTOP_WALL_TIME)
            add_ratio(columns, schema, plan, &plan->ratios[i], tacit);
    if (hardware) {
        multiplexed.name = column_name(columns, schema, multiplexed.name);
        add_everywhere(schema, &multiplexed);
    }
    for (size_t i = 0; i < COUNT_OF(entities); i++)
        columns->of[entities[i]].multiplexed = schema_find(schema, entities[i], multiplexed.name);
}

static bool plans_event(const struct hptop_plan *plan, const char *name)
{
    for (int event = 0; event < plan->event_count; event++)
        if (strcasecmp(plan->events[event].name, name) == 0)
            return true;
    return false;
}

static void empty_column(struct table *table, int column)
{
    if (column != NO_COLUMN && table_metric(table, column)->kind != DERIVED)
        TABLE_EACH(row, table)
            cell_set_unknown(table, row, column, NOT_APPLICABLE);
}

void perf_columns_retire(const struct perf_columns *columns, struct frame *frame,
                         const struct hptop_plan *plan)
{
    for (size_t i = 0; i < COUNT_OF(entities); i++) {
        struct table *table = &frame->tables[entities[i]];

        for (size_t known = 0; known < columns->events.count; known++)
            if (!plans_event(plan, columns->events.items[known]))
                empty_column(table, table_column(table, columns->names.items[known]));
    }
}

void perf_columns_free(struct perf_columns *columns)
{
    words_free(&columns->events);
    words_free(&columns->names);
}
