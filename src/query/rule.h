/* A rule says when something is wrong, for how long, how to put it, and whom to blame. */
#pragma once

#include "model/schema.h"
#include "query/view.h"

enum { MOST_RULES = 64 };

/* Its settings, as the config file names them; docs/findings.md explains each. */
enum rule_key {
    RULE_VIEW,
    RULE_WHEN,
    RULE_WHILE,
    RULE_FOR,
    RULE_CLEAR,
    RULE_SAY,
    RULE_CULPRITS,
    RULE_RANK,
    RULE_RANK_CHILDREN,
    RULE_DEEPEST,
    RULE_UNLESS,
    RULE_ENABLED,
    RULE_KEYS,
};

/* Owns its texts, which are NULL where not set. */
struct rule {
    char *name;
    char *texts[RULE_KEYS];
    const struct view *view, *culprits; /* `culprits` may be NULL */
    int64_t duration, clear;
    bool deepest, enabled, inherits_while;
};

typedef ARRAY(struct rule) rule_list;

void rules_add_built_in(rule_list *rules);
/* Changes a setting of the rule of that name, adding the rule if it is new. */
bool rules_set(rule_list *rules, const char *name, const char *key, const char *value,
               struct error *error);
void rules_free(rule_list *rules);
