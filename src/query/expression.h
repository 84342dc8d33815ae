/* The language of filters and formulas, parsed to a tree. The catalog evaluates it. */
#pragma once

#include <regex.h>

#include "base/error.h"
#include "model/metric.h"

enum { LONGEST_EXPRESSION = 4096, DEEPEST_EXPRESSION = 32 };

enum operation {
    OP_CONSTANT,
    OP_COLUMN,
    OP_SEARCH, /* a bare word, looked for in the row's names */
    OP_OR,
    OP_AND,
    OP_NOT,
    OP_MATCH,
    OP_EQUAL,
    OP_UNEQUAL,
    OP_LESS,
    OP_AT_MOST,
    OP_GREATER,
    OP_AT_LEAST,
    OP_ADD,
    OP_SUBTRACT,
    OP_MULTIPLY,
    OP_DIVIDE,
    OP_MIN,
    OP_MAX,
    OP_APPLIES,    /* applies(x): false where x does not apply, true where it is known */
    OP_EITHER,     /* either(x, y): x where it is known and not empty, else y */
    OP_TOTAL,      /* total(counter) */
    OP_GROWTH,     /* growth(counter), in this interval */
    OP_COUNT,      /* count(): the rows in a group */
    OP_LOWEST,     /* lowest(x), of a row and its ancestors */
    OP_HIGHEST,    /* highest(x), likewise */
    OP_AT_LOWEST,  /* at_lowest(x, y): y of the row where x is lowest */
    OP_AT_HIGHEST, /* at_highest(x, y): likewise, unless x is 0 there */
};

/* Owns its text, pattern and operands. */
struct expression {
    enum operation operation;
    enum unit unit;
    struct expression *left, *right;
    int column;
    double number;
    char *text;
    regex_t *pattern;
};

/* A name in the text stands for its index among these. */
struct vocabulary {
    const struct metric *columns;
    size_t count;
};

/* A filter is true or false, and may have bare words and patterns. A formula may not. */
struct expression *expression_parse_filter(const char *text, struct vocabulary names,
                                           struct error *error);
struct expression *expression_parse_formula(const char *text, struct vocabulary names,
                                            struct error *error);
void expression_free(struct expression *expression);
/* `expression` may be NULL. */
bool expression_mentions(const struct expression *expression, int column);
/* Any text as a constant of the language. The caller frees it. */
char *expression_quote(const char *text);

/* The index of a name, in any letter case, or -1 and an error with the nearest one. */
int vocabulary_find(struct vocabulary names, const char *name, struct error *error);
