#include "query/verdict.h"

#include <math.h>
#include <string.h>

#include "base/text.h"
#include "model/cell.h"
#include "model/format.h"
#include "query/row_name.h"

/* A runner-up below this share of the first culprit's figure is no culprit. */
#define LEAST_SHARE 0.05

struct suspect {
    uint32_t row;
    double score;
};

struct wording {
    const struct bound_rule *bound;
    const struct frame *frame; /* NULL while only checking the sentence */
    const row_list *rows;
    const struct verdict *verdict;
};

/* The container or cgroup of the first culprit, or else the subject. */
static const char *culprit_place(const struct wording *wording)
{
    const struct verdict *verdict = wording->verdict;
    const char *place = NULL;

    if (wording->bound->suspects && verdict->view == wording->bound->rule->culprits) {
        place = evaluate_named(wording->bound->suspects, wording->frame, verdict->row, "container")
                    .text;
        if (!place)
            place = evaluate_named(wording->bound->suspects, wording->frame, verdict->row, "cgroup")
                        .text;
    }
    /* On v1, a task's usual path may belong to another hierarchy than the subject's. */
    return place && (*place != '/' || path_within(place, verdict->subject.data))
               ? place
               : buffer_text(&verdict->subject);
}

static bool add_keyword(struct buffer *out, const struct wording *wording, const char *word)
{
    const char *subject = buffer_text(&wording->verdict->subject);
    const char *place = wording->frame ? culprit_place(wording) : "";

    if (strcmp(word, "name") == 0)
        buffer_add_text(out, subject);
    else if (strcmp(word, "where") == 0)
        buffer_add_text(out, place);
    else if (strcmp(word, "whose") == 0)
        buffer_printf(out, strcmp(place, subject) == 0 ? "its" : "%s's", subject);
    else if (strcmp(word, "count") == 0)
        buffer_printf(out, "%zu", wording->rows->count);
    else
        return false;
    return true;
}

static bool add_formula(struct buffer *out, const struct wording *wording, const char *text,
                        struct error *error)
{
    const struct catalog *catalog = wording->bound->subjects;
    struct expression *formula = expression_parse_formula(text, catalog_names(catalog), error);

    if (formula && wording->frame) {
        struct value value = evaluate(
            &(struct subject){ catalog, wording->frame, wording->rows->items, 1 }, formula);

        if (formula->unit == PERCENT && value_known(value))
            buffer_printf(out, value.number < 10 ? "%.2g" : "%.0f", value.number);
        else
            format_value(out, value, formula->unit);
    }
    expression_free(formula);
    return formula;
}

/* Replaces each {word} or {formula}. */
static bool add_sentence(struct buffer *out, const struct wording *wording, struct error *error)
{
    const struct rule *rule = wording->bound->rule;
    const char *text = rule->texts[RULE_SAY];
    bool good = true;

    if (!text) {
        buffer_printf(out, "%s: %s", buffer_text(&wording->verdict->subject),
                      rule->texts[RULE_WHEN]);
        return true;
    }
    for (const char *open; good && (open = strchr(text, '{'));) {
        const char *close = strchr(open, '}');

        if (!close)
            return fail_usage(error, "a '{' is not closed");

        char *inner = copy_bytes(open + 1, close - open - 1);
        buffer_add(out, text, open - text);
        good = add_keyword(out, wording, inner) || add_formula(out, wording, inner, error);
        free(inner);
        text = close + 1;
    }
    buffer_add_text(out, text);
    return good;
}

static bool bind_text(struct bound_rule *bound, enum rule_key key, struct error *error)
{
    struct expression **slots[RULE_KEYS] = { [RULE_WHEN] = &bound->when,
                                             [RULE_WHILE] = &bound->lasts,
                                             [RULE_RANK] = &bound->rank,
                                             [RULE_RANK_CHILDREN] = &bound->rank_children };
    const char *text = bound->rule->texts[key];

    if (!text || !slots[key])
        return true;
    if (key == RULE_WHEN || key == RULE_WHILE)
        *slots[key] = expression_parse_filter(text, catalog_names(bound->subjects), error);
    else if (bound->suspects)
        *slots[key] = expression_parse_formula(text, catalog_names(bound->suspects), error);
    else
        fail_usage(error, "a rank needs 'culprits', such as procs");
    return *slots[key];
}

bool rule_bind(struct bound_rule *bound, const struct rule *rule, const struct schema *schema,
               enum rule_key *key, struct error *error)
{
    *bound = (struct bound_rule){ .rule = rule, .subjects = catalog_create(rule->view->entity) };
    catalog_update(bound->subjects, schema);
    if (rule->culprits) {
        bound->suspects = catalog_create(rule->culprits->entity);
        catalog_update(bound->suspects, schema);
    }
    for (*key = 0; *key < RULE_KEYS; ++*key)
        if (!bind_text(bound, *key, error))
            return false;
    *key = bound->when ? RULE_CULPRITS : RULE_WHEN;
    if (!bound->when || (bound->suspects && !bound->rank))
        return fail_usage(error, "the rule %s needs '%s'", rule->name,
                          bound->when ? "rank" : "when");
    if (bound->rank_children && bound->suspects->entity == ENTITY_PROCESS) {
        struct error unused;

        bound->threads = catalog_create(ENTITY_THREAD);
        catalog_update(bound->threads, schema);
        bound->rank_threads = expression_parse_formula(rule->texts[RULE_RANK_CHILDREN],
                                                       catalog_names(bound->threads), &unused);
    }
    *key = RULE_SAY;

    struct buffer sentence = { 0 };
    bool good = add_sentence(&sentence,
                             &(struct wording){ bound, NULL, &(row_list){ .count = 0 },
                                                &(struct verdict){ .view = NULL } },
                             error);
    buffer_free(&sentence);
    return good;
}

void rule_unbind(struct bound_rule *bound)
{
    catalog_free(bound->subjects);
    catalog_free(bound->suspects);
    expression_free(bound->when);
    expression_free(bound->lasts);
    expression_free(bound->rank);
    expression_free(bound->rank_children);
    catalog_free(bound->threads);
    expression_free(bound->rank_threads);
    *bound = (struct bound_rule){ 0 };
}

static double score_of(const struct subject *subject, const struct expression *rank)
{
    struct value value = evaluate(subject, rank);

    return value_known(value) ? value.number : 0;
}

/* Credits are thousandths of a point, by pid. */
static void add_credit(struct map *credits, uint64_t pid, double score)
{
    if (score > 0)
        map_put(credits, KEY(pid, 0))->number += (uint64_t)fmin(score * 1000, 1e12);
}

static void credit_threads(const struct bound_rule *bound, const struct frame *frame,
                           uint32_t process, struct map *credits)
{
    const struct table *threads = &frame->tables[ENTITY_THREAD];
    uint64_t pid = frame->tables[ENTITY_PROCESS].keys[process].id;

    TABLE_EACH_MEMBER(thread, threads, process)
        if (threads->keys[thread].id != pid)
            add_credit(credits, pid,
                       score_of(&(struct subject){ bound->threads, frame, &thread, 1 },
                                bound->rank_threads));
}

static void credit_parents(const struct bound_rule *bound, const struct frame *frame,
                           const row_list *rows, struct map *credits)
{
    int ppid = catalog_find(bound->suspects, "ppid", NULL);

    ARRAY_EACH(row, rows) {
        const struct subject child = { bound->suspects, frame, row, 1 };
        double score = score_of(&child, bound->rank_children);
        struct value parent = evaluate_column(&child, ppid);

        if (value_known(parent) && parent.number >= 0 && parent.number <= INT32_MAX)
            add_credit(credits, (uint64_t)parent.number, score);
        if (bound->rank_threads)
            credit_threads(bound, frame, *row, credits);
    }
}

/* Fills `best` with the highest scores first, and returns how many there are. */
static size_t rank(const struct bound_rule *bound, const struct frame *frame, uint32_t subject,
                   struct suspect *best)
{
    const struct table *table = &frame->tables[bound->suspects->entity];
    struct scope scope = { 0 };
    struct map credits = { 0 };
    row_list rows = { 0 };
    size_t count = 0;

    if (bound->subjects->entity == ENTITY_CGROUP)
        scope.cgroup = (char *)evaluate_named(bound->subjects, frame, subject, "cgroup").text;
    scope_select(&scope, frame, table->entity, &rows);
    if (bound->rank_children)
        credit_parents(bound, frame, &rows, &credits);
    ARRAY_EACH(row, &rows) {
        const struct map_entry *credit = map_find(&credits, KEY(table->keys[*row].id, 0));
        double score = score_of(&(struct subject){ bound->suspects, frame, row, 1 }, bound->rank) +
                       (credit ? (double)credit->number / 1000 : 0);
        size_t place = count;

        for (; place && best[place - 1].score < score; place--)
            best[place] = best[place - 1];
        best[place] = (struct suspect){ *row, score };
        count = MIN(count + (score > 0), MOST_CULPRITS);
    }
    while (count > 1 && best[count - 1].score < best[0].score * LEAST_SHARE)
        count--;
    map_free(&credits);
    ARRAY_FREE(&rows);
    return count;
}

static void add_culprit(struct verdict *verdict, const struct frame *frame, const struct view *view,
                        uint32_t row)
{
    if (!verdict->view) {
        verdict->view = view;
        verdict->row = row;
        row_name(&verdict->culprit, frame, view->entity, row);
    }
    buffer_add_text(&verdict->culprits, verdict->culprits.length ? ", " : "");
    row_name(&verdict->culprits, frame, view->entity, row);
}

/* A finding that is about a cgroup, or blames one, has named the container already. */
static void add_container(struct verdict *verdict, const struct bound_rule *bound,
                          const struct frame *frame, uint32_t row)
{
    const char *container = evaluate_named(bound->suspects, frame, row, "container").text;

    if (container && bound->subjects->entity != ENTITY_CGROUP &&
        bound->suspects->entity != ENTITY_CGROUP)
        buffer_printf(&verdict->culprits, " in %s", container);
}

static void blame_suspects(struct verdict *verdict, const struct bound_rule *bound,
                           const struct frame *frame, uint32_t subject)
{
    struct suspect best[MOST_CULPRITS + 1] = { 0 };
    size_t count = rank(bound, frame, subject, best);
    const struct expression *figure = bound->rank;
    bool rate = figure->operation == OP_COLUMN &&
                catalog_metric(bound->suspects, figure->column)->show == PER_SECOND;

    for (size_t i = 0; i < count; i++) {
        add_culprit(verdict, frame, bound->rule->culprits, best[i].row);
        add_container(verdict, bound, frame, best[i].row);
        /* With children's credit, the score is a figure of no unit. */
        if (!bound->rank_children)
            buffer_printf(&verdict->culprits, " %s%s", brief(best[i].score, figure->unit).text,
                          figure->unit == PERCENT ? "%"
                          : rate                  ? "/s"
                                                  : "");
    }
}

void verdict_reach(struct verdict *verdict, const struct bound_rule *bound,
                   const struct frame *frame, const row_list *rows)
{
    const struct view *view = bound->rule->view;
    struct error unused;

    verdict_free(verdict);
    row_name(&verdict->subject, frame, view->entity, rows->items[0]);
    if (bound->suspects)
        blame_suspects(verdict, bound, frame, rows->items[0]);
    if (!verdict->view && view->entity != ENTITY_HOST)
        for (size_t i = 0; i < MIN(rows->count, MOST_CULPRITS); i++)
            add_culprit(verdict, frame, view, rows->items[i]);
    add_sentence(&verdict->message, &(struct wording){ bound, frame, rows, verdict }, &unused);
    if (verdict->view && !strstr(buffer_text(&verdict->message), verdict->culprits.data))
        buffer_printf(&verdict->message, "; %s%s", bound->suspects ? "led by " : "",
                      verdict->culprits.data);
}

void verdict_free(struct verdict *verdict)
{
    buffer_free(&verdict->subject);
    buffer_free(&verdict->message);
    buffer_free(&verdict->culprit);
    buffer_free(&verdict->culprits);
    *verdict = (struct verdict){ 0 };
}
