/*
 * Applies rules to successive frames. A finding is a row of ENTITY_FINDING from when its rule has
 * held for its duration until it has been clear for a while, so it is recorded like any other.
 */
#pragma once

#include "model/frame.h"
#include "query/rule.h"

enum { MOST_FINDINGS_PER_RULE = 8 };

extern const struct metric_set finding_set;

struct judge;

/* Takes over the rules. */
struct judge *judge_create(rule_list *rules);
void judge_free(struct judge *judge);
const rule_list *judge_rules(const struct judge *judge);

/*
 * Brings the findings of `out`, whose schema has finding_set, up to date with `frame`. The two may
 * be one. A rule that needs a column which the frame lacks finds nothing.
 */
void judge_frame(struct judge *judge, const struct frame *frame, struct frame *out);
/* The same into a frame of the judge's own, which has only findings, for judging a recording. */
const struct frame *judge_afresh(struct judge *judge, const struct frame *frame);

/* Whether a finding begins in this frame, also where the frame was decoded. */
bool finding_begins(const struct frame *frame, uint32_t row);
/* The wall time at which its condition first held. */
int64_t finding_start(const struct frame *frame, uint32_t row);
bool finding_is_ongoing(const struct frame *frame, uint32_t row);
/* One of its text columns; "" where it has none. */
const char *finding_text(const struct frame *frame, uint32_t row, const char *column);
/* The tab and row of its first culprit. False if it has none. */
bool finding_culprit(const struct frame *frame, uint32_t row, int *view, struct key *key);
