/* The formats that are lines of text: tables for people, and folded stacks for flame graph tools.
 */
#include <inttypes.h>
#include <string.h>

#include "analysis/profile_tree.h"
#include "base/clock.h"
#include "base/text.h"
#include "export/profile.h"
#include "export/sheets.h"

/* The callers of this many of the heaviest functions are listed. */
enum { FUNCTIONS_WITH_CALLERS = 20 };

const char *const profile_format_names[] = { "text", "pprof", "gperftools", "folded", "svg", NULL };

enum profile_format profile_format_of(const char *path)
{
    static const struct {
        const char *ending;
        enum profile_format format;
    } endings[] = {
        { ".pprof", PROFILE_PPROF },   { ".pb", PROFILE_PPROF },
        { ".gz", PROFILE_PPROF },      { ".prof", PROFILE_GPERFTOOLS },
        { ".folded", PROFILE_FOLDED }, { ".collapsed", PROFILE_FOLDED },
        { ".svg", PROFILE_SVG },
    };
    const char *ending = path ? strrchr(path, '.') : NULL;

    for (size_t i = 0; ending && i < COUNT_OF(endings); i++)
        if (strcasecmp(ending, endings[i].ending) == 0)
            return endings[i].format;
    return PROFILE_TEXT;
}

static struct metric weight_column(const struct call_tree *tree, const char *name,
                                   const char *title)
{
    static const enum unit units[] = {
        [PROFILE_COUNT] = IDENTIFIER, [PROFILE_NANOSECONDS] = SECONDS, [PROFILE_BYTES] = BYTES
    };

    return (struct metric){ .name = name, .title = title, .unit = units[tree->unit] };
}

static void put_weight(struct sheet *sheet, const struct call_tree *tree, int64_t weight)
{
    sheet_put_number(sheet,
                     tree->unit == PROFILE_NANOSECONDS ? clock_seconds(weight) : (double)weight);
    sheet_put_number(sheet, call_share(tree, weight));
}

static void add_functions(sheet_list *sheets, const struct call_tree *tree)
{
    const struct metric columns[] = {
        weight_column(tree, "self", "SELF"),
        { .name = "self_percent", .title = "SELF%", .unit = PERCENT },
        weight_column(tree, "total", "TOTAL"),
        { .name = "total_percent", .title = "TOTAL%", .unit = PERCENT },
        { .name = "function", .title = "FUNCTION", .unit = WORDS },
    };
    struct sheet *sheet = sheets_add(sheets, "functions", "Functions", columns, COUNT_OF(columns));

    ARRAY_EACH(index, &tree->ranking) {
        const struct call_function *function = &tree->functions.items[*index];

        put_weight(sheet, tree, function->self);
        put_weight(sheet, tree, function->total);
        sheet_put_text(sheet, function->name);
    }
}

static int compare_callers(const void *left, const void *right)
{
    const struct call_function *a = left, *b = right;

    return a->self != b->self ? COMPARE(b->self, a->self) : strcmp(a->name, b->name);
}

/* Splits a function's own weight by who called it. */
static void add_callers_of(sheet_list *sheets, const struct call_tree *tree, uint32_t function)
{
    const struct metric columns[] = {
        weight_column(tree, "self", "SELF"),
        { .name = "self_percent", .title = "SELF%", .unit = PERCENT },
        { .name = "caller", .title = "CALLED FROM", .unit = WORDS },
    };
    char *title = format_text("Callers of %s", tree->functions.items[function].name);
    struct sheet *sheet = sheets_add(sheets, "callers", title, columns, COUNT_OF(columns));
    int64_t *weights = allocate(tree->functions.count, sizeof *weights);
    ARRAY(struct call_function) callers = { 0 };

    ARRAY_EACH(node, &tree->nodes)
        if (node->function == function)
            weights[tree->nodes.items[node->parent].function] += node->self;
    for (size_t i = 0; i < tree->functions.count; i++)
        if (weights[i])
            ARRAY_PUSH(&callers, (struct call_function){ .name = tree->functions.items[i].name,
                                                         .self = weights[i] });
    ARRAY_SORT(&callers, compare_callers);
    ARRAY_EACH(caller, &callers) {
        put_weight(sheet, tree, caller->self);
        sheet_put_text(sheet, caller->name);
    }
    ARRAY_FREE(&callers);
    free(weights);
    free(title);
}

void profile_write_text(FILE *stream, const struct profile *profile)
{
    struct call_tree *tree = call_tree_build(profile);
    struct buffer summary = { 0 };
    sheet_list sheets = { 0 };

    profile_summarize(&summary, profile);
    sheets_add_note(&sheets, "%s", summary.data);
    add_functions(&sheets, tree);
    for (size_t i = 0; i < MIN(tree->ranking.count, FUNCTIONS_WITH_CALLERS); i++)
        add_callers_of(&sheets, tree, tree->ranking.items[i]);
    sheets_print(stream, FORMAT_TEXT, &sheets, false);
    sheets_free(&sheets);
    buffer_free(&summary);
    call_tree_free(tree);
}

/* The format has no way to quote its separator. */
static void add_folded_name(struct buffer *line, const char *name)
{
    size_t start = line->length;

    text_sanitize(line, name);
    for (size_t i = start; i < line->length; i++)
        if (line->data[i] == ';')
            line->data[i] = ':';
}

void profile_write_folded(FILE *stream, const struct profile *profile)
{
    struct call_tree *tree = call_tree_build(profile);
    size_t *lengths = allocate(tree->depth + 1, sizeof *lengths);
    struct buffer line = { 0 };

    for (uint32_t index = 0; (index = call_tree_next(tree, index));) {
        const struct call_node *node = &tree->nodes.items[index];

        buffer_truncate(&line, lengths[node->depth - 1]);
        buffer_add_text(&line, node->parent ? ";" : "");
        add_folded_name(&line, call_function_of(tree, index)->name);
        lengths[node->depth] = line.length;
        if (node->self)
            fprintf(stream, "%s %" PRId64 "\n", buffer_text(&line), node->self);
    }
    buffer_free(&line);
    free(lengths);
    call_tree_free(tree);
}
