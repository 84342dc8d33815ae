#include "query/evaluate.h"

#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "model/cell.h"
#include "query/pattern.h"

static struct value finite_number(double number)
{
    return isfinite(number) ? value_number(number) : value_unknown(NOT_APPLICABLE);
}

static struct value counter_value(const struct table *table, uint32_t row, int column,
                                  enum show show)
{
    struct growth growth = cell_growth(table, row, column);
    const struct metric *metric = table_metric(table, column);
    double number = (double)growth.amount * metric->scale;

    if (growth.state != KNOWN || !growth.amount)
        return (struct value){ .state = growth.state };
    if (show != GROWTH)
        number = number / clock_seconds(growth.span) * (show == PERCENT_OF_TIME ? 100 : 1);
    return finite_number(show == metric->show && metric->ceiling ? MIN(number, metric->ceiling)
                                                                 : number);
}

/* `show` is AS_IS for what the metric itself asks for. */
static struct value cell_value(const struct table *table, uint32_t row, int column, enum show show)
{
    enum state state = cell_state(table, row, column);

    if (state != KNOWN)
        return value_unknown(state);

    const struct metric *metric = table_metric(table, column);
    if (metric_holds_text(metric))
        return value_text(cell_text(table, row, column));
    if (show == AS_IS)
        show = metric->show;
    if (metric->kind == COUNTER && show != TOTAL)
        return counter_value(table, row, column, show);

    double number = (double)cell_number(table, row, column, 0) * metric->scale;
    return finite_number(show == AGE ? MAX(clock_seconds(table->frame->stamp.boot) - number, 0)
                                     : number);
}

struct total {
    struct value value;
    enum sum rule;
    bool differ;
};

static struct total total_start(enum sum rule)
{
    return (struct total){ .value = value_unknown(NOT_APPLICABLE), .rule = rule };
}

static void total_add(struct total *total, struct value part)
{
    struct value *sum = &total->value;

    if (part.state == NOT_APPLICABLE || (!value_known(*sum) && sum->state != NOT_APPLICABLE))
        return;
    if (!value_known(part) || !value_known(*sum))
        *sum = part;
    else if (total->rule == ADD && !part.text)
        sum->number += part.number;
    else if (total->rule == LARGEST && !part.text)
        sum->number = MAX(sum->number, part.number);
    else
        total->differ |= value_compare(*sum, part) != 0;
}

static struct value total_result(const struct total *total)
{
    return total->differ ? value_unknown(NOT_APPLICABLE) : total->value;
}

static struct value threads_value(const struct frame *frame, uint32_t process, int column,
                                  enum show show)
{
    const struct table *threads = &frame->tables[ENTITY_THREAD];
    struct total total = total_start(table_metric(threads, column)->sum);
    uint64_t pid = frame->tables[ENTITY_PROCESS].keys[process].id;

    TABLE_EACH_MEMBER(thread, threads, process) {
        if (total.rule == LEADER && threads->keys[thread].id == pid)
            return cell_value(threads, thread, column, show);
        if (total.rule != LEADER)
            total_add(&total, cell_value(threads, thread, column, show));
    }
    return total_result(&total);
}

static struct value row_value(const struct subject *subject, uint32_t row,
                              const struct binding *binding, enum show show)
{
    const struct frame *frame = subject->frame;
    const struct table *table = &frame->tables[subject->catalog->entity];
    struct value value = cell_value(table, row, binding->own, show);

    if (value.state != UNREAD || binding->related == NO_COLUMN || !table_has(table, row))
        return value;
    if (table->entity == ENTITY_PROCESS)
        return threads_value(frame, row, binding->related, show);

    /* A thread shares its process's memory, but not its work, and no sum may count that twice. */
    const struct table *processes = &frame->tables[ENTITY_PROCESS];
    const struct metric *metric = table_metric(processes, binding->related);
    if (binding->own != NO_COLUMN && metric->kind != TEXT)
        return value;
    if (subject->count > 1 && metric->sum == ADD)
        return value_unknown(NOT_APPLICABLE);
    return cell_value(processes, table_owner(table, row), binding->related, show);
}

static struct value column_value(const struct subject *subject, int column, enum show show)
{
    if (column == NO_COLUMN)
        return value_unknown(UNREAD);

    const struct binding *binding = &subject->catalog->bindings.items[column];
    if (binding->formula)
        return evaluate(subject, binding->formula);
    if (subject->count == 1)
        return row_value(subject, subject->rows[0], binding, show);

    struct total total = total_start(catalog_metric(subject->catalog, column)->sum);
    for (size_t i = 0; i < subject->count; i++)
        total_add(&total, row_value(subject, subject->rows[i], binding, show));
    return total_result(&total);
}

struct value evaluate_column(const struct subject *subject, int column)
{
    return column_value(subject, column, AS_IS);
}

struct value evaluate_total(const struct subject *subject, int column)
{
    return column_value(subject, column, TOTAL);
}

struct value evaluate_named(struct catalog *catalog, const struct frame *frame, uint32_t row,
                            const char *name)
{
    catalog_update(catalog, &frame->schema);
    return evaluate_column(&(struct subject){ catalog, frame, &row, 1 },
                           catalog_find(catalog, name, NULL));
}

/* Text anywhere in a name, or a whole pid. */
static struct value search(const struct subject *subject, const char *word)
{
    char *end;
    double id = (double)strtol(word, &end, 10);

    for (size_t column = 0; column < subject->catalog->bindings.count; column++) {
        if (!subject->catalog->bindings.items[column].searched)
            continue;

        struct value name = evaluate_column(subject, (int)column);
        if (name.text ? strcasestr(name.text, word) != NULL
                      : value_known(name) && !*end && name.number == id)
            return value_number(true);
    }
    return value_number(false);
}

/* `decisive` is the value of one side that settles the result: true for "or", false for "and". */
static struct value logic(const struct subject *subject, const struct expression *expression,
                          bool decisive)
{
    struct value left = evaluate(subject, expression->left);

    if (value_known(left) && (left.number != 0) == decisive)
        return value_number(decisive);

    struct value right = evaluate(subject, expression->right);
    if (value_known(right) && (right.number != 0) == decisive)
        return value_number(decisive);
    return !value_known(left) ? left : !value_known(right) ? right : value_number(!decisive);
}

static struct value over_ancestry(const struct subject *subject,
                                  const struct expression *expression)
{
    const struct table *table = &subject->frame->tables[subject->catalog->entity];
    bool highest = expression->operation == OP_HIGHEST || expression->operation == OP_AT_HIGHEST;
    struct value best = value_unknown(NOT_APPLICABLE);
    uint32_t row = subject->count == 1 ? subject->rows[0] : NO_ROW, best_row = row;
    struct subject ancestor = { subject->catalog, subject->frame, &row, 1 };

    while (table_has(table, row)) {
        struct value value = evaluate(&ancestor, expression->left);

        if (!value_known(value) && value.state != NOT_APPLICABLE)
            return value;
        if (value_known(value) &&
            (!value_known(best) || value_compare(value, best) * (highest ? 1 : -1) > 0)) {
            best = value;
            best_row = row;
        }
        row = entity_owner(table->entity) == table->entity ? table_owner(table, row) : NO_ROW;
    }
    if (!expression->right || !value_known(best))
        return best;
    row = best_row;
    return highest && best.number == 0 ? value_unknown(NOT_APPLICABLE)
                                       : evaluate(&ancestor, expression->right);
}

static struct value combine(const struct expression *expression, struct value a, struct value b)
{
    switch (expression->operation) {
    case OP_MATCH:
        return value_number(a.text && pattern_matches(expression->pattern, a.text));
    case OP_EQUAL:
        return value_number(value_compare(a, b) == 0);
    case OP_UNEQUAL:
        return value_number(value_compare(a, b) != 0);
    case OP_LESS:
        return value_number(value_compare(a, b) < 0);
    case OP_AT_MOST:
        return value_number(value_compare(a, b) <= 0);
    case OP_GREATER:
        return value_number(value_compare(a, b) > 0);
    case OP_AT_LEAST:
        return value_number(value_compare(a, b) >= 0);
    case OP_ADD:
        return finite_number(a.number + b.number);
    case OP_SUBTRACT:
        return finite_number(a.number - b.number);
    case OP_MULTIPLY:
        return finite_number(a.number * b.number);
    case OP_DIVIDE:
        return b.number != 0 ? finite_number(a.number / b.number) : value_unknown(NOT_APPLICABLE);
    case OP_MIN:
        return value_compare(a, b) <= 0 ? a : b;
    default:
        return value_compare(a, b) >= 0 ? a : b;
    }
}

/* What has no container is certainly not in container "web", whichever side each stands on. */
static struct value compare(const struct expression *expression, struct value a, struct value b)
{
    if (a.state == NOT_APPLICABLE || b.state == NOT_APPLICABLE)
        return value_number(expression->operation == OP_UNEQUAL);
    return !value_known(a) ? a : !value_known(b) ? b : combine(expression, a, b);
}

static struct value with_operands(const struct subject *subject,
                                  const struct expression *expression)
{
    struct value left = evaluate(subject, expression->left);

    if (expression->operation == OP_EITHER)
        return value_known(left) && (!left.text || *left.text)
                   ? left
                   : evaluate(subject, expression->right);
    if (expression->operation == OP_APPLIES && (value_known(left) || left.state == NOT_APPLICABLE))
        return value_number(value_known(left));
    if (expression->operation >= OP_MATCH && expression->operation <= OP_AT_LEAST)
        return compare(expression, left, evaluate(subject, expression->right));
    if (!value_known(left))
        return left;
    if (expression->operation == OP_NOT)
        return value_number(left.number == 0);

    struct value right = evaluate(subject, expression->right);
    return value_known(right) ? combine(expression, left, right) : right;
}

struct value evaluate(const struct subject *subject, const struct expression *expression)
{
    switch (expression->operation) {
    case OP_CONSTANT:
        return (struct value){ KNOWN, expression->number, expression->text };
    case OP_COLUMN:
        return evaluate_column(subject, expression->column);
    case OP_SEARCH:
        return search(subject, expression->text);
    case OP_OR:
    case OP_AND:
        return logic(subject, expression, expression->operation == OP_OR);
    case OP_TOTAL:
        return column_value(subject, expression->left->column, TOTAL);
    case OP_GROWTH:
        return column_value(subject, expression->left->column, GROWTH);
    case OP_COUNT:
        return value_number((double)subject->count);
    case OP_LOWEST:
    case OP_HIGHEST:
    case OP_AT_LOWEST:
    case OP_AT_HIGHEST:
        return over_ancestry(subject, expression);
    default:
        return with_operands(subject, expression);
    }
}

bool evaluate_filter(const struct subject *subject, const struct expression *filter)
{
    struct value result = evaluate(subject, filter);

    return value_known(result) && result.number != 0;
}
