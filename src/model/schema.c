#include "model/schema.h"

#include <ctype.h>
#include <string.h>

#include "base/map.h"

char *metric_title(const struct metric *metric)
{
    char *title = copy_bytes(metric->title ? metric->title : metric->name, LONGEST_DEFINITION);

    for (char *letter = title; !metric->title && *letter; letter++)
        *letter = (char)toupper((unsigned char)*letter);
    return title;
}

static void fill_in_defaults(const struct schema *schema, struct metric *metric)
{
    if (metric->scale == TICKS)
        metric->scale = 1 / (double)MAX(schema->ticks_per_second, 1);
    else if (metric->scale == PAGES)
        metric->scale = (double)schema->page_size;
    else if (metric->scale == 0)
        metric->scale = 1;
    if (metric->kind == COUNTER && metric->show == AS_IS)
        metric->show = PER_SECOND;
    if (metric_holds_text(metric))
        metric->unit = WORDS;
    if (metric->sum == ADD && metric->kind != HISTOGRAM &&
        (metric->unit == WORDS || metric->unit == IDENTIFIER || metric->unit == BOOLEAN))
        metric->sum = SAME;
}

static uint64_t fingerprint(uint64_t hash, enum entity entity, const struct metric *metric)
{
    const char *texts[] = { metric->name, metric->title, metric->help, metric->formula };
    const double numbers[] = { entity,          metric->kind, metric->unit, metric->scale,
                               metric->ceiling, metric->show, metric->sum,  metric->flags };

    for (size_t i = 0; i < COUNT_OF(texts); i++)
        hash = hash_bytes(hash, texts[i], strlen(texts[i]));
    return hash_bytes(hash, numbers, sizeof numbers);
}

int schema_add(struct schema *schema, enum entity entity, const struct metric *metric)
{
    struct metric copy = *metric;

    if (schema->metrics[entity].count == MOST_METRICS)
        return NO_COLUMN;
    copy.name = copy_bytes(metric->name, LONGEST_DEFINITION);
    copy.title = metric_title(metric);
    copy.help = copy_bytes(metric->help ? metric->help : "", LONGEST_DEFINITION);
    copy.formula = copy_bytes(metric->formula ? metric->formula : "", LONGEST_DEFINITION);
    copy.key = NULL;
    fill_in_defaults(schema, &copy);
    schema->fingerprint = fingerprint(schema->fingerprint, entity, &copy);
    ARRAY_PUSH(&schema->metrics[entity], copy);
    return (int)schema->metrics[entity].count - 1;
}

int schema_add_set(struct schema *schema, const struct metric_set *set)
{
    int first = schema_find(schema, set->entity, set->metrics[0].name);

    if (first != NO_COLUMN)
        return first;
    if (schema->metrics[set->entity].count + set->count > MOST_METRICS)
        return NO_COLUMN;
    first = (int)schema->metrics[set->entity].count;
    for (size_t i = 0; i < set->count; i++)
        schema_add(schema, set->entity, &set->metrics[i]);
    return first;
}

void schema_set_flags(struct schema *schema, enum entity entity, int column, unsigned flags)
{
    struct metric *metric = column == NO_COLUMN ? NULL : &schema->metrics[entity].items[column];

    if (!metric || metric->flags == flags)
        return;
    metric->flags = flags;
    schema->fingerprint = fingerprint(schema->fingerprint, entity, metric);
}

int schema_find(const struct schema *schema, enum entity entity, const char *name)
{
    for (size_t i = 0; i < schema->metrics[entity].count; i++)
        if (strcasecmp(schema->metrics[entity].items[i].name, name) == 0)
            return (int)i;
    return NO_COLUMN;
}

void schema_free(struct schema *schema)
{
    for (int entity = 0; entity < ENTITY_COUNT; entity++) {
        ARRAY_EACH(metric, &schema->metrics[entity]) {
            free((char *)metric->name);
            free((char *)metric->title);
            free((char *)metric->help);
            free((char *)metric->formula);
        }
        ARRAY_FREE(&schema->metrics[entity]);
    }
    schema->fingerprint = 0;
}

const char *metric_unit_name(const struct metric *metric)
{
    static const char *const names[][2] = {
        [NUMBER] = { "count", "per second" },   [IDENTIFIER] = { "number", "number" },
        [BOOLEAN] = { "boolean", "boolean" },   [BYTES] = { "bytes", "bytes/s" },
        [SECONDS] = { "seconds", "seconds/s" }, [PERCENT] = { "percent", "percent" },
        [HERTZ] = { "hertz", "hertz" },         [RATIO] = { "ratio", "ratio" },
        [WORDS] = { "text", "text" },
    };

    return names[metric->unit][metric->show == PER_SECOND];
}
