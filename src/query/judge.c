#include "query/judge.h"

#include <string.h>

#include "base/quantity.h"
#include "model/cell.h"
#include "query/verdict.h"

enum {
    RULE,
    SUBJECT,
    MESSAGE,
    CULPRIT,
    CULPRITS,
    ONGOING,
    DURATION,
    CULPRIT_VIEW,
    CULPRIT_ID,
    CULPRIT_GENERATION
};

static const struct metric metrics[] = {
    [RULE] = { .name = "rule", .kind = TEXT, .help = "The name of the rule" },
    [SUBJECT] = { .name = "subject",
                  .kind = TEXT,
                  .help = "The machine, cgroup, disk or task that it is about" },
    [MESSAGE] = { .name = "message", .kind = TEXT, .help = "What is wrong and who is responsible" },
    [CULPRIT] = { .name = "culprit", .kind = TEXT, .help = "The first culprit" },
    [CULPRITS] = { .name = "culprits",
                   .kind = TEXT,
                   .help = "The first three, with their figures" },
    [ONGOING] = { .name = "ongoing",
                  .unit = BOOLEAN,
                  .help = "False once it has eased, when its message is that of its last moment" },
    [DURATION] = { .name = "duration",
                   .unit = SECONDS,
                   .scale = MICRO,
                   .show = AGE,
                   .help = "Time since its condition first held" },
    [CULPRIT_VIEW] = { .name = "culprit_view",
                       .kind = TEXT,
                       .help = "The view that has the first culprit" },
    [CULPRIT_ID] = { .name = "culprit_id",
                     .unit = IDENTIFIER,
                     .flags = HIDDEN,
                     .help = "The first half of its row's key" },
    [CULPRIT_GENERATION] = { .name = "culprit_generation",
                             .unit = IDENTIFIER,
                             .flags = HIDDEN,
                             .help = "The second half" },
};

const struct metric_set finding_set = METRIC_SET(ENTITY_FINDING, metrics);

/* A row for which a rule holds or lately held. Times are on the boot clock. */
struct case_file {
    struct key subject;
    int64_t since, last_held;
    bool found;
};

struct trial {
    struct bound_rule bound;
    bool usable;
    struct map cases;
    size_t findings;
};

struct judge {
    rule_list rules;
    struct trial *trials;
    uint64_t fingerprint;
    struct map published; /* the keys of this frame's findings */
    struct frame *own;
};

struct hearing {
    struct judge *judge;
    struct trial *trial;
    const struct frame *frame;
    struct table *findings;
    int first;
};

struct judge *judge_create(rule_list *rules)
{
    struct judge *judge = NEW(struct judge);

    judge->rules = *rules;
    judge->trials = allocate(rules->count, sizeof *judge->trials);
    *rules = (rule_list){ 0 };
    return judge;
}

static void drop_cases(struct trial *trial)
{
    map_free_pointers(&trial->cases);
}

void judge_free(struct judge *judge)
{
    if (!judge)
        return;
    for (size_t i = 0; i < judge->rules.count; i++) {
        rule_unbind(&judge->trials[i].bound);
        drop_cases(&judge->trials[i]);
    }
    free(judge->trials);
    rules_free(&judge->rules);
    map_free(&judge->published);
    frame_free(judge->own);
    free(judge);
}

const rule_list *judge_rules(const struct judge *judge)
{
    return &judge->rules;
}

static void bind_rules(struct judge *judge, const struct schema *schema)
{
    struct error unused;
    enum rule_key key;

    judge->fingerprint = schema->fingerprint;
    for (size_t i = 0; i < judge->rules.count; i++) {
        const struct rule *rule = &judge->rules.items[i];

        rule_unbind(&judge->trials[i].bound);
        judge->trials[i].usable =
            rule->enabled && rule_bind(&judge->trials[i].bound, rule, schema, &key, &unused);
    }
}

/* Counts that add up the tree make every ancestor match too. */
static bool child_matches(const struct bound_rule *bound, const struct table *table, uint32_t row)
{
    TABLE_EACH_MEMBER(child, table, row)
        if (evaluate_filter(&(struct subject){ bound->subjects, table->frame, &child, 1 },
                            bound->when))
            return true;
    return false;
}

static void hear_row(const struct hearing *hearing, const struct table *table, uint32_t row)
{
    struct trial *trial = hearing->trial;
    const struct bound_rule *bound = &trial->bound;
    const struct stamp *stamp = &hearing->frame->stamp;
    struct case_file *file = map_get(&trial->cases, table->keys[row]);
    const struct expression *condition =
        file && file->found && bound->lasts ? bound->lasts : bound->when;

    if (!evaluate_filter(&(struct subject){ bound->subjects, hearing->frame, &row, 1 },
                         condition) ||
        (bound->rule->deepest && table->entity == ENTITY_CGROUP &&
         child_matches(bound, table, row)))
        return;
    if (!file) {
        file = map_put(&trial->cases, table->keys[row])->pointer = NEW(struct case_file);
        *file = (struct case_file){ .subject = table->keys[row],
                                    .since = stamp->boot - stamp->interval };
    }
    file->last_held = stamp->boot;
    /* Intervals are never quite as long as they were meant to be. */
    file->found |= stamp->boot - file->since >= bound->rule->duration - stamp->interval / 8;
}

typedef ARRAY(struct case_file) case_list;

static int compare_cases(const void *first, const void *second)
{
    const struct case_file *a = first, *b = second;

    return a->since != b->since ? COMPARE(a->since, b->since)
                                : COMPARE(a->subject.id, b->subject.id);
}

/* Closes the cases that are over, and lists those that are findings, the oldest first. */
static void review_cases(const struct hearing *hearing, case_list *found)
{
    struct trial *trial = hearing->trial;
    int64_t now = hearing->frame->stamp.boot;
    ARRAY(struct case_file *) closed = { 0 };

    MAP_EACH(entry, &trial->cases) {
        struct case_file *file = entry->pointer;

        if (now - file->last_held > (file->found ? trial->bound.rule->clear : 0))
            ARRAY_PUSH(&closed, file);
        else if (file->found)
            ARRAY_PUSH(found, *file);
    }
    ARRAY_EACH(file, &closed) {
        map_remove(&trial->cases, (*file)->subject);
        free(*file);
    }
    ARRAY_FREE(&closed);
    ARRAY_SORT(found, compare_cases);
}

static void store_verdict(const struct hearing *hearing, uint32_t row, const row_list *subjects)
{
    struct table *table = hearing->findings;
    struct verdict verdict = { 0 };
    int first = hearing->first;

    verdict_reach(&verdict, &hearing->trial->bound, hearing->frame, subjects);
    cell_set_text(table, row, first + SUBJECT, verdict.subject.data);
    cell_set_text(table, row, first + MESSAGE, verdict.message.data);
    cell_set_text(table, row, first + CULPRIT, verdict.culprit.data);
    cell_set_text(table, row, first + CULPRITS, verdict.culprits.data);
    cell_set_text(table, row, first + CULPRIT_VIEW, verdict.view ? verdict.view->name : NULL);
    if (verdict.view) {
        struct key key = hearing->frame->tables[verdict.view->entity].keys[verdict.row];

        cell_set(table, row, first + CULPRIT_ID, (int64_t)key.id);
        cell_set(table, row, first + CULPRIT_GENERATION, (int64_t)key.generation);
    }
    verdict_free(&verdict);
}

/* One finding for these cases. It can only begin while one of them holds. */
static void publish(const struct hearing *hearing, struct key key, const struct case_file *cases,
                    size_t count)
{
    const struct rule *rule = hearing->trial->bound.rule;
    struct table *table = hearing->findings;
    uint32_t row = table_find(table, key);
    row_list subjects = { 0 };

    for (size_t i = 0; i < count; i++) {
        uint32_t subject =
            table_find(&hearing->frame->tables[rule->view->entity], cases[i].subject);

        if (subject != NO_ROW && cases[i].last_held == hearing->frame->stamp.boot)
            ARRAY_PUSH(&subjects, subject);
    }
    if (row == NO_ROW && subjects.count) {
        row = table_add(table, key, NO_ROW, ROW_ADDED);
        cell_set_text(table, row, hearing->first + RULE, rule->name);
        cell_set(table, row, hearing->first + DURATION, cases[0].since / MICROSECOND);
    }
    cell_set(table, row, hearing->first + ONGOING, subjects.count > 0);
    if (subjects.count)
        store_verdict(hearing, row, &subjects);
    map_put(&hearing->judge->published, key);
    ARRAY_FREE(&subjects);
}

static bool overruled(const struct judge *judge, const struct rule *rule)
{
    for (size_t i = 0; rule->texts[RULE_UNLESS] && i < judge->rules.count; i++)
        if (judge->trials[i].findings &&
            strcasecmp(judge->rules.items[i].name, rule->texts[RULE_UNLESS]) == 0)
            return true;
    return false;
}

/* The cells of a text column that a condition first compares with a constant, or NULL. */
static const struct cells *deciding_text(const struct bound_rule *bound, const struct table *table,
                                         const struct expression **comparison)
{
    const struct expression *first = bound->when;

    while (first->operation == OP_AND)
        first = first->left;
    *comparison = first;
    if (first->operation != OP_EQUAL || first->left->operation != OP_COLUMN ||
        first->right->operation != OP_CONSTANT)
        return NULL;

    size_t column = bound->subjects->bindings.items[first->left->column].own;
    return column < table->columns.count && table->columns.items[column].states &&
                   metric_holds_text(table_metric(table, (int)column))
               ? &table->columns.items[column]
               : NULL;
}

/* Thousands of threads share one state, so a text that failed once is not compared again. */
static void hear_rows(const struct hearing *hearing, const struct table *table)
{
    const struct trial *trial = hearing->trial;
    const struct expression *comparison;
    const struct cells *cells = deciding_text(&trial->bound, table, &comparison);
    bool may_skip = cells && !(trial->bound.lasts && trial->cases.count);
    const char *failed = NULL;

    TABLE_EACH(row, table) {
        const char *text = may_skip && cells->states[row] == KNOWN ? cells->values[row].text : NULL;
        struct subject subject = { trial->bound.subjects, hearing->frame, &row, 1 };

        if (text && (text == failed || !evaluate_filter(&subject, comparison)))
            failed = text;
        else
            hear_row(hearing, table, row);
    }
}

/* Tasks come by the hundred, so all that match make one finding. */
static void hear_rule(const struct hearing *hearing)
{
    const struct rule *rule = hearing->trial->bound.rule;
    const struct table *table = &hearing->frame->tables[rule->view->entity];
    uint64_t name = key_of_text(rule->name).id;
    case_list found = { 0 };

    if (!overruled(hearing->judge, rule))
        hear_rows(hearing, table);
    review_cases(hearing, &found);
    hearing->trial->findings = found.count;
    if (table->entity != ENTITY_PROCESS && table->entity != ENTITY_THREAD)
        for (size_t i = 0; i < MIN(found.count, MOST_FINDINGS_PER_RULE); i++)
            publish(hearing, KEY(name, hash_bytes(0, &found.items[i].subject, sizeof(struct key))),
                    &found.items[i], 1);
    else if (found.count)
        publish(hearing, KEY(name, 0), found.items, found.count);
    ARRAY_FREE(&found);
}

void judge_frame(struct judge *judge, const struct frame *frame, struct frame *out)
{
    struct table *findings = &out->tables[ENTITY_FINDING];

    if (judge->fingerprint != frame->schema.fingerprint)
        bind_rules(judge, &frame->schema);
    map_clear(&judge->published);
    for (struct trial *trial = judge->trials; trial < judge->trials + judge->rules.count; trial++) {
        trial->findings = 0;
        if (!trial->usable || (frame->stamp.flags & STAMP_START))
            drop_cases(trial);
        else
            hear_rule(&(struct hearing){ judge, trial, frame, findings,
                                         table_column(findings, metrics[0].name) });
    }
    TABLE_EACH(row, findings)
        if (!map_find(&judge->published, findings->keys[row]))
            table_remove(findings, row);
}

const struct frame *judge_afresh(struct judge *judge, const struct frame *frame)
{
    if (!judge->own) {
        judge->own = frame_create();
        schema_add_set(&judge->own->schema, &finding_set);
    }
    frame_settle(judge->own);
    judge->own->stamp = frame->stamp;
    judge_frame(judge, frame, judge->own);
    return judge->own;
}

bool finding_begins(const struct frame *frame, uint32_t row)
{
    return frame->tables[ENTITY_FINDING].lives[row] > ROW_LIVE;
}

static int64_t finding_number(const struct frame *frame, uint32_t row, int metric)
{
    const struct table *table = &frame->tables[ENTITY_FINDING];

    return cell_number(table, row, table_column(table, metrics[metric].name), 0);
}

int64_t finding_start(const struct frame *frame, uint32_t row)
{
    int64_t since = CLAMP(finding_number(frame, row, DURATION), 0, frame->stamp.boot / MICROSECOND);

    return frame->stamp.wall - (frame->stamp.boot - since * MICROSECOND);
}

bool finding_is_ongoing(const struct frame *frame, uint32_t row)
{
    return finding_number(frame, row, ONGOING);
}

const char *finding_text(const struct frame *frame, uint32_t row, const char *column)
{
    const struct table *table = &frame->tables[ENTITY_FINDING];
    const char *text = cell_text(table, row, table_column(table, column));

    return text ? text : "";
}

bool finding_culprit(const struct frame *frame, uint32_t row, int *view, struct key *key)
{
    struct error unused;
    const struct view *found =
        view_find(finding_text(frame, row, metrics[CULPRIT_VIEW].name), &unused);

    *view = found ? (int)(found - views) : VIEW_COUNT;
    *key =
        KEY(finding_number(frame, row, CULPRIT_ID), finding_number(frame, row, CULPRIT_GENERATION));
    return *view < VIEW_HOST;
}
