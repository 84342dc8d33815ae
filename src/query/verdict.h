/* One rule, bound to the columns of a schema: ranks the culprits of a finding, and words it. */
#pragma once

#include "base/buffer.h"
#include "query/evaluate.h"
#include "query/rule.h"
#include "query/scope.h"

enum { MOST_CULPRITS = 3 };

/* The expressions are NULL where the rule has none. */
struct bound_rule {
    const struct rule *rule;
    struct catalog *subjects, *suspects;
    struct expression *when, *lasts, *rank, *rank_children;
    struct catalog *threads; /* for rank_children, with that formula over them */
    struct expression *rank_threads;
};

/* Free it in any case. On failure `*key` is the setting at fault. */
bool rule_bind(struct bound_rule *bound, const struct rule *rule, const struct schema *schema,
               enum rule_key *key, struct error *error);
void rule_unbind(struct bound_rule *bound);

/* Zeroed is empty. */
struct verdict {
    struct buffer subject, message, culprit, culprits;
    const struct view *view; /* of the first culprit, and its row; NULL if there is none */
    uint32_t row;
};

/* `rows` match the rule: one cgroup, disk or the like, or all the matching tasks, the worst first.
 */
void verdict_reach(struct verdict *verdict, const struct bound_rule *bound,
                   const struct frame *frame, const row_list *rows);
void verdict_free(struct verdict *verdict);
