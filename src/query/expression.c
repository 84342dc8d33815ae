#include "query/expression.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "base/buffer.h"
#include "base/quantity.h"
#include "base/words.h"
#include "query/pattern.h"

#define SPACES " \t\r\n"
#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

struct parser {
    const char *at;
    struct vocabulary names;
    bool filter;
    int depth, calls;
    bool in_ancestry;   /* between the brackets of lowest() or its like */
    enum unit compared; /* says whether 10m is a time or a size */
    struct error *error;
};

struct symbol {
    const char *text;
    enum operation operation;
    int operands;
};

/* A symbol stands before any that it starts with. */
static const struct symbol comparisons[] = {
    { "==", OP_EQUAL, 2 },
    { "!=", OP_UNEQUAL, 2 },
    { "<=", OP_AT_MOST, 2 },
    { ">=", OP_AT_LEAST, 2 },
    { "=~", OP_MATCH, 2 },
    { "!~", OP_NOT, 2 },
    { "=", OP_EQUAL, 2 },
    { "<", OP_LESS, 2 },
    { ">", OP_GREATER, 2 },
    { "~", OP_MATCH, 2 },
    { 0 },
};
static const struct symbol sums[] = { { "+", OP_ADD, 2 }, { "-", OP_SUBTRACT, 2 }, { 0 } };
static const struct symbol products[] = { { "*", OP_MULTIPLY, 2 }, { "/", OP_DIVIDE, 2 }, { 0 } };
static const struct symbol functions[] = {
    { "min(", OP_MIN, 2 },
    { "max(", OP_MAX, 2 },
    { "applies(", OP_APPLIES, 1 },
    { "either(", OP_EITHER, 2 },
    { "total(", OP_TOTAL, 1 },
    { "growth(", OP_GROWTH, 1 },
    { "count(", OP_COUNT, 0 },
    { "lowest(", OP_LOWEST, 1 },
    { "highest(", OP_HIGHEST, 1 },
    { "at_lowest(", OP_AT_LOWEST, 2 },
    { "at_highest(", OP_AT_HIGHEST, 2 },
    { 0 },
};

void expression_free(struct expression *expression)
{
    if (!expression)
        return;
    expression_free(expression->left);
    expression_free(expression->right);
    pattern_free(expression->pattern);
    free(expression->text);
    free(expression);
}

bool expression_mentions(const struct expression *expression, int column)
{
    return expression && ((expression->operation == OP_COLUMN && expression->column == column) ||
                          expression_mentions(expression->left, column) ||
                          expression_mentions(expression->right, column));
}

/* Any punctuation stands for an underscore, so that an event's name finds its column. */
static bool spells(const char *typed, const char *name)
{
    for (; *typed && *name; typed++, name++)
        if (tolower((unsigned char)*typed) != tolower((unsigned char)*name) &&
            !(*name == '_' && ispunct((unsigned char)*typed)))
            return false;
    return *typed == *name;
}

int vocabulary_find(struct vocabulary names, const char *name, struct error *error)
{
    struct nearest nearest = { .typed = name };

    for (size_t i = 0; i < names.count; i++)
        if (spells(name, names.columns[i].name))
            return (int)i;
    for (size_t i = 0; error && i < names.count; i++)
        nearest_offer(&nearest, names.columns[i].name);
    if (error)
        fail_unknown(error, "column", &nearest, "see 'hptop list columns'");
    return -1;
}

static struct expression *node(enum operation operation, enum unit unit, struct expression *left,
                               struct expression *right)
{
    struct expression *made = NEW(struct expression);

    *made =
        (struct expression){ .operation = operation, .unit = unit, .left = left, .right = right };
    return made;
}

/* Frees what was built so far, once the error is set. */
static struct expression *give_up(struct expression *partial)
{
    expression_free(partial);
    return NULL;
}

static struct expression *expected(struct parser *parser, const char *what,
                                   struct expression *partial)
{
    if (*parser->at)
        fail_usage(parser->error, "expected %s at '%.24s'", what, parser->at);
    else
        fail_usage(parser->error, "expected %s at the end", what);
    return give_up(partial);
}

static const char *skip_spaces(struct parser *parser)
{
    return parser->at += strspn(parser->at, SPACES);
}

/* A symbol that ends in a letter has to be a whole word. */
static bool starts_with(const char *text, const char *symbol)
{
    size_t length = strlen(symbol);

    return strncasecmp(text, symbol, length) == 0 &&
           (!isalpha((unsigned char)symbol[length - 1]) || strchr(SPACES "()", text[length]));
}

static bool take(struct parser *parser, const char *symbol)
{
    if (!starts_with(skip_spaces(parser), symbol))
        return false;
    parser->at += strlen(symbol);
    return true;
}

static const struct symbol *take_any(struct parser *parser, const struct symbol *symbols)
{
    for (; symbols->text; symbols++)
        if (take(parser, symbols->text))
            return symbols;
    return NULL;
}

/* A quote that is written twice stands for itself. NULL if the text is never closed. */
static char *take_quoted(struct parser *parser)
{
    struct buffer text = { 0 };
    char quote = *parser->at++;

    for (; *parser->at; parser->at++) {
        if (*parser->at == quote && *++parser->at != quote)
            return buffer_take(&text);
        buffer_add_byte(&text, *parser->at);
    }
    buffer_free(&text);
    return NULL;
}

char *expression_quote(const char *text)
{
    struct buffer quoted = { 0 };

    buffer_add_byte(&quoted, '"');
    for (; *text; text++)
        buffer_repeat(&quoted, *text, *text == '"' ? 2 : 1);
    buffer_add_byte(&quoted, '"');
    return buffer_take(&quoted);
}

/* Quoted text, or else everything up to a space or closing bracket. */
static struct expression *parse_text(struct parser *parser)
{
    const char *start = skip_spaces(parser);
    size_t length = strcspn(start, SPACES ")");
    bool quoted = *start == '"' || *start == '\'';
    struct expression *text = node(OP_CONSTANT, WORDS, NULL, NULL);

    if (quoted) {
        text->text = take_quoted(parser);
    } else if (length) {
        text->text = copy_bytes(start, length);
        parser->at += length;
    }
    return text->text ? text : expected(parser, quoted ? "a closing quote" : "a text", text);
}

static bool convert_number(const struct parser *parser, const char *text, double *number)
{
    int64_t whole;

    if (!text[strspn(text, "0123456789.,")])
        return parse_decimal(text, number, parser->error);
    if (parser->compared == SECONDS) {
        if (!parse_duration(text, SECOND, &whole, parser->error))
            return false;
        *number = (double)whole / SECOND;
        return true;
    }
    if (!parse_size(text, &whole, parser->error))
        return false;
    *number = (double)whole;

    /* Only bytes count in powers of 1024. */
    static const char prefixes[] = "kmgt";
    const char *prefix = strchr(prefixes, tolower((unsigned char)text[strlen(text) - 1]));
    if (prefix && parser->compared != BYTES)
        *number = round(*number * pow(1000.0 / 1024, (double)(prefix - prefixes + 1)));
    return true;
}

/* In "1 GiB", the suffix belongs to the number, and is no word to search for. */
static size_t number_length(const struct parser *parser)
{
    /* Between a function's brackets, a comma separates. */
    size_t length = strspn(parser->at, parser->calls ? NAME_LETTERS "." : NAME_LETTERS ".,");
    const char *word = parser->at + length + strspn(parser->at + length, " ");
    size_t longer = word + strspn(word, NAME_LETTERS) - parser->at;

    if (!isalpha((unsigned char)*word) || !strchr(SPACES ")/", parser->at[longer]))
        return length;

    char *text = copy_bytes(parser->at, longer);
    struct error ignored;
    int64_t whole;
    bool suffixed = parser->compared == SECONDS
                        ? parse_duration(text, SECOND, &whole, &ignored)
                        : parser->compared == BYTES && parse_size(text, &whole, &ignored);
    free(text);
    return suffixed ? longer : length;
}

static struct expression *parse_number(struct parser *parser)
{
    size_t length = number_length(parser);
    struct expression *constant = node(OP_CONSTANT, parser->compared, NULL, NULL);
    char *text = copy_bytes(parser->at, length);
    bool good = convert_number(parser, text, &constant->number);

    free(text);
    /* A number may be written as the screen shows it. */
    parser->at += length + (parser->at[length] == '%');
    if (starts_with(parser->at, "/s"))
        parser->at += strlen("/s");
    return good ? constant : give_up(constant);
}

static struct expression *parse_name(struct parser *parser)
{
    size_t length = strspn(parser->at, NAME_LETTERS);
    bool truth = length == strlen("true") && strncasecmp(parser->at, "true", length) == 0;
    struct expression *found = node(OP_CONSTANT, BOOLEAN, NULL, NULL);

    if (!length)
        return expected(parser, "a column or a number", found);

    char *name = copy_bytes(parser->at, length);
    parser->at += length;
    if (truth || strcasecmp(name, "yes") == 0) {
        found->number = 1;
    } else if (strcasecmp(name, "false") != 0 && strcasecmp(name, "no") != 0) {
        found->operation = OP_COLUMN;
        found->column = vocabulary_find(parser->names, name, parser->error);
        if (found->column < 0)
            found = give_up(found);
        else
            found->unit = parser->names.columns[found->column].unit;
    }
    free(name);
    return found;
}

static struct expression *parse_or(struct parser *parser);
static struct expression *parse_sum(struct parser *parser);

static struct expression *parse_call(struct parser *parser, const struct symbol *function)
{
    struct expression *call = node(function->operation, NUMBER, NULL, NULL);

    if (function->operands > 0 && !(call->left = parse_sum(parser)))
        return give_up(call);
    if (function->operands > 1 && !take(parser, ","))
        return expected(parser, "','", call);
    if (function->operands > 1 && !(call->right = parse_sum(parser)))
        return give_up(call);
    if (!take(parser, ")"))
        return expected(parser, "')'", call);
    if (call->operation == OP_APPLIES)
        call->unit = BOOLEAN;
    else if (call->left)
        call->unit =
            (call->right && call->operation >= OP_AT_LOWEST ? call->right : call->left)->unit;
    if (call->operation != OP_TOTAL && call->operation != OP_GROWTH)
        return call;

    const struct metric *counter = call->left && call->left->operation == OP_COLUMN
                                       ? &parser->names.columns[call->left->column]
                                       : NULL;
    if (!counter || counter->kind != COUNTER) {
        fail_usage(parser->error, "%s) takes the name of a counter", function->text);
        return give_up(call);
    }
    if (counter->show == PERCENT_OF_TIME)
        call->unit = SECONDS;
    return call;
}

static struct expression *parse_nested(struct parser *parser)
{
    const struct symbol *function = take_any(parser, functions);
    struct expression *inner;

    if (function) {
        bool was_in_ancestry = parser->in_ancestry, climbs = function->operation >= OP_LOWEST;

        /* Each level would multiply the work by the depth of the tree. */
        if (climbs && was_in_ancestry) {
            fail_usage(parser->error, "%s) cannot stand inside another function of ancestors",
                       function->text);
            return NULL;
        }
        parser->in_ancestry |= climbs;
        parser->calls++;
        inner = parse_call(parser, function);
        parser->calls--;
        parser->in_ancestry = was_in_ancestry;
        return inner;
    }
    if (take(parser, "(")) {
        inner = parse_or(parser);
        return !inner || take(parser, ")") ? inner : expected(parser, "')'", inner);
    }
    if (*parser->at == '"' || *parser->at == '\'')
        return parse_text(parser);

    bool negative = take(parser, "-");
    inner = isdigit((unsigned char)*parser->at) || *parser->at == '.' ? parse_number(parser)
                                                                      : parse_name(parser);
    if (!inner || !negative)
        return inner;
    if (inner->unit == WORDS) {
        fail_usage(parser->error, "'-' needs numbers, not text");
        return give_up(inner);
    }
    return node(OP_SUBTRACT, inner->unit, node(OP_CONSTANT, NUMBER, NULL, NULL), inner);
}

static struct expression *parse_operand(struct parser *parser)
{
    if (parser->depth > DEEPEST_EXPRESSION) {
        fail_usage(parser->error, "brackets nest more than %d deep", DEEPEST_EXPRESSION);
        return NULL;
    }
    parser->depth++;

    struct expression *operand = parse_nested(parser);
    parser->depth--;
    return operand;
}

static struct expression *parse_arithmetic(struct parser *parser, const struct symbol *symbols,
                                           struct expression *(*parse_side)(struct parser *))
{
    struct expression *result = parse_side(parser);

    for (const struct symbol *symbol; result && (symbol = take_any(parser, symbols));) {
        result = node(symbol->operation, result->unit, result, parse_side(parser));
        if (!result->right)
            return give_up(result);
        if (result->left->unit == WORDS || result->right->unit == WORDS) {
            fail_usage(parser->error, "'%s' needs numbers, not text", symbol->text);
            return give_up(result);
        }
    }
    return result;
}

static struct expression *parse_product(struct parser *parser)
{
    return parse_arithmetic(parser, products, parse_operand);
}

static struct expression *parse_sum(struct parser *parser)
{
    return parse_arithmetic(parser, sums, parse_product);
}

static struct expression *parse_match(struct parser *parser, struct expression *subject,
                                      bool wanted)
{
    struct expression *match = node(OP_MATCH, BOOLEAN, subject, NULL);

    if (subject->unit != WORDS || !parser->filter) {
        fail_usage(parser->error, "'~' needs a text column on its left");
        return give_up(match);
    }
    if (!(match->right = parse_text(parser)) ||
        !(match->pattern = pattern_compile(match->right->text, parser->error)))
        return give_up(match);
    return wanted ? match : node(OP_NOT, BOOLEAN, match, NULL);
}

/* The next column says what a suffix means even before it, as in "1G < mem_rss". */
static enum unit unit_ahead(const struct parser *parser)
{
    for (const char *at = parser->at; *at; at += MAX(strspn(at, NAME_LETTERS), 1)) {
        if (!isalpha((unsigned char)*at))
            continue;

        char *name = copy_bytes(at, strspn(at, NAME_LETTERS));
        int column = vocabulary_find(parser->names, name, NULL);
        free(name);
        if (column >= 0) {
            enum unit unit = parser->names.columns[column].unit;

            return unit == BYTES || unit == SECONDS ? unit : NUMBER;
        }
    }
    return NUMBER;
}

static struct expression *parse_comparison(struct parser *parser)
{
    if (parser->filter)
        parser->compared = unit_ahead(parser);

    struct expression *left = parse_sum(parser);
    const struct symbol *symbol = left ? take_any(parser, comparisons) : NULL;

    if (!symbol)
        return left;
    if (symbol->operation == OP_MATCH || symbol->operation == OP_NOT)
        return parse_match(parser, left, symbol->operation == OP_MATCH);
    parser->compared = left->unit;

    struct expression *right = left->unit == WORDS ? parse_text(parser) : parse_sum(parser);
    parser->compared = NUMBER;
    if (right && right->unit == WORDS && left->unit != WORDS) {
        fail_usage(parser->error, "cannot compare a number with text");
        right = give_up(right);
    }
    return right ? node(symbol->operation, BOOLEAN, left, right) : give_up(left);
}

/* A word that no operator follows is searched for, unless it names a yes-or-no column. */
static bool at_search(struct parser *parser)
{
    const char *start = skip_spaces(parser), *end = start + strcspn(start, SPACES "()<>=!~&|");

    if (*start == '"' || *start == '\'')
        return true;

    const char *after = end + strspn(end, SPACES);
    bool arithmetic = after[0] && strchr("+-*/", after[0]) && after[1] && strchr(SPACES, after[1]);
    bool compared = *after && strchr("<>=~", after[after[0] == '!']);
    if (end == start || *end == '(' || arithmetic || compared)
        return false;

    char *word = copy_bytes(start, end - start);
    int column = vocabulary_find(parser->names, word, NULL);
    free(word);
    return column < 0 || parser->names.columns[column].unit != BOOLEAN;
}

static struct expression *parse_not(struct parser *parser)
{
    bool negated = false;
    struct expression *term;

    while (take(parser, "not") || take(parser, "!"))
        negated = !negated;
    if (!parser->filter || !at_search(parser)) {
        term = parse_comparison(parser);
    } else if ((term = parse_text(parser))) {
        term->operation = OP_SEARCH;
        term->unit = BOOLEAN;
    }
    return term && negated ? node(OP_NOT, BOOLEAN, term, NULL) : term;
}

static bool at_or(struct parser *parser)
{
    return starts_with(skip_spaces(parser), "or") || starts_with(parser->at, "||");
}

/* In a filter, terms that stand side by side must all hold. */
static struct expression *parse_and(struct parser *parser)
{
    struct expression *result = parse_not(parser);

    while (result && (take(parser, "and") || take(parser, "&&") ||
                      (parser->filter && !at_or(parser) && *parser->at && *parser->at != ')'))) {
        result = node(OP_AND, BOOLEAN, result, parse_not(parser));
        if (!result->right)
            return give_up(result);
    }
    return result;
}

static struct expression *parse_or(struct parser *parser)
{
    struct expression *result = parse_and(parser);

    while (result && (take(parser, "or") || take(parser, "||"))) {
        result = node(OP_OR, BOOLEAN, result, parse_and(parser));
        if (!result->right)
            return give_up(result);
    }
    return result;
}

static struct expression *parse(struct parser parser)
{
    if (strlen(parser.at) > LONGEST_EXPRESSION) {
        fail_usage(parser.error, "longer than %d bytes", LONGEST_EXPRESSION);
        return NULL;
    }

    struct expression *whole = parse_or(&parser);
    if (whole && *skip_spaces(&parser))
        return expected(&parser, "an operator", whole);
    if (whole && parser.filter && whole->unit != BOOLEAN)
        return expected(&parser, "a comparison", whole);
    return whole;
}

struct expression *expression_parse_filter(const char *text, struct vocabulary names,
                                           struct error *error)
{
    return parse((struct parser){ .at = text, .names = names, .filter = true, .error = error });
}

struct expression *expression_parse_formula(const char *text, struct vocabulary names,
                                            struct error *error)
{
    return parse((struct parser){ .at = text, .names = names, .error = error });
}
