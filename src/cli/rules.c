#include "cli/rules.h"

#include <string.h>

#include "base/text.h"
#include "cli/collection.h"
#include "cli/config_file.h"
#include "cli/output.h"
#include "cli/playback.h"
#include "query/verdict.h"
#include "store/encoder.h"

#define SECTION "rule "
#define VERDICTS_SIZE (64 * MIB)

static const char *rule_of(const struct config_entry *entry)
{
    return text_starts_with(entry->section, SECTION) ? entry->section + strlen(SECTION) : NULL;
}

/* The line that sets this text or, failing that, the rule's first. 0 for a rule left as it was. */
static int line_of(const struct config *config, const struct rule *rule, const char *text)
{
    int line = 0;

    ARRAY_EACH(entry, &config->entries)
        if (rule_of(entry) && strcmp(rule_of(entry), rule->name) == 0 &&
            (!line || (text && strcmp(entry->value, text) == 0)))
            line = entry->line;
    return line;
}

static bool check_rule(const struct config *config, const struct rule *rule,
                       const struct schema *schema, struct error *error)
{
    struct bound_rule bound;
    enum rule_key key;

    if (!rule->enabled || !line_of(config, rule, NULL))
        return true;

    bool good = rule_bind(&bound, rule, schema, &key, error);
    rule_unbind(&bound);
    return good || config_blame(config, line_of(config, rule, rule->texts[key]), error);
}

static bool check_exception(const struct config *config, const rule_list *rules,
                            const struct rule *rule, struct error *error)
{
    const char *names[MOST_RULES + 1] = { NULL }, *wanted = rule->texts[RULE_UNLESS];
    int index;

    for (size_t i = 0; i < rules->count; i++)
        names[i] = rules->items[i].name;
    return !wanted || parse_choice(wanted, names, "rule", &index, error) ||
           config_blame(config, line_of(config, rule, wanted), error);
}

static bool check_rules(const struct config *config, const rule_list *rules,
                        const struct schema *own, struct error *error)
{
    struct schema schema = { 0 };
    bool good = true;

    collection_describe(&schema);
    for (int entity = 0; own && entity < ENTITY_COUNT; entity++)
        ARRAY_EACH(metric, &own->metrics[entity])
            if (schema_find(&schema, entity, metric->name) == NO_COLUMN)
                schema_add(&schema, entity, metric);
    for (size_t i = 0; good && i < rules->count; i++)
        good = check_rule(config, &rules->items[i], &schema, error) &&
               check_exception(config, rules, &rules->items[i], error);
    schema_free(&schema);
    return good;
}

struct judge *rules_load(const struct options *options, const struct schema *schema,
                         struct error *error)
{
    rule_list rules = { 0 };
    struct config config;
    bool good = config_load(&config, options->rules, error);

    rules_add_built_in(&rules);
    for (size_t i = 0; good && i < config.entries.count; i++) {
        const struct config_entry *entry = &config.entries.items[i];

        if (text_starts_with(entry->section, SECTION))
            good = rules_set(&rules, rule_of(entry), entry->key, entry->value, error);
        else if (options->rules && (!*entry->section || text_starts_with(entry->section, "rule")))
            good = fail_usage(error, "expected a section such as [rule NAME] above this");
        good = good || config_blame(&config, entry->line, error);
    }
    good = good && check_rules(&config, &rules, schema, error);
    config_free(&config);

    struct judge *judge = good ? judge_create(&rules) : NULL;
    rules_free(&rules);
    return judge;
}

/* Most frames have no finding, and are left out. */
static void store_verdicts(struct playback *playback, const struct frame *frame,
                           struct judge *judge, struct ring *ring)
{
    struct encoder *encoder =
        encoder_create((struct chunk_limits){ .frames = FRAMES_PER_CHUNK, .bytes = MIB });
    struct frame *verdict = frame_create();
    const struct table *findings = &verdict->tables[ENTITY_FINDING];
    struct buffer records = { 0 };

    schema_add_set(&verdict->schema, &finding_set);
    encoder_prepare(encoder, verdict);
    for (uint64_t written = 0; frame; frame = playback_next(playback)) {
        playback_show_progress(playback);
        judge_frame(judge, frame, verdict);
        if (written && !findings->count && !findings->reshaped)
            continue;
        verdict->stamp = frame->stamp;
        verdict->stamp.sequence = written++;
        buffer_clear(&records);
        encoder_write(encoder, verdict, &records);
        ring_append(ring, records.data, records.length);
        frame_settle(verdict);
        encoder_prepare(encoder, verdict);
    }
    say_progress_done();
    buffer_free(&records);
    frame_free(verdict);
    encoder_free(encoder);
}

struct ring *rules_rejudge(const struct options *options, const char *path, struct error *error)
{
    struct playback playback;
    bool opened = playback_open(&playback, options, path, error);
    const struct frame *frame = opened ? playback_next(&playback) : NULL;
    struct judge *judge = frame ? rules_load(options, &frame->schema, error) : NULL;
    struct ring *ring = judge ? ring_create(VERDICTS_SIZE, error) : NULL;

    if (ring)
        store_verdicts(&playback, frame, judge, ring);
    judge_free(judge);
    if (playback_close(&playback, opened && (!frame || ring), error))
        return ring;
    ring_free(ring);
    return NULL;
}
