/* The sampling thread: collectors to frame to encoder to ring, on an absolute timer. */
#pragma once

#include "cli/collection.h"
#include "query/excerpt.h"
#include "query/rule.h"
#include "store/encoder.h"
#include "store/note.h"

struct sampler;

#define DEFAULT_HISTORY (32 * MIB)

/* Opens the collectors, and takes no sample yet. It will stop by itself as -n and -t say. */
struct sampler *sampler_create(const struct options *options, struct error *error);
/* Stops the thread first. */
void sampler_free(struct sampler *sampler);

/* Only until sampler_start(). */
const struct schema *sampler_schema(const struct sampler *sampler);
struct tape *sampler_tape(const struct sampler *sampler);

/* Only until sampler_start(). Makes chunks shorter: see encoder_limit(). */
void sampler_limit_chunks(struct sampler *sampler, struct chunk_limits limits);
/* Only until sampler_start(). Takes over the excerpt, and stores that instead of whole frames. */
void sampler_narrow(struct sampler *sampler, struct excerpt *excerpt);

/* Only until sampler_start(). Loads the rules, and has each sample's findings recorded with it. */
bool sampler_judge(struct sampler *sampler, const struct options *options, struct error *error);
const rule_list *sampler_rules(const struct sampler *sampler);

enum sampler_pace {
    PACE_EVEN,
    PACE_EAGER, /* for the screen: a glance comes first, and the first interval is short */
};

/* Takes the first sample, or glance, and leaves the rest to the thread. */
bool sampler_start(struct sampler *sampler, enum sampler_pace pace, struct error *error);
/* Ends the tape, after one more sample if `last_sample`. Waits for that. */
void sampler_stop(struct sampler *sampler, bool last_sample);

/* Takes over `focus` for the samples to come, and leaves it empty. */
void sampler_focus(struct sampler *sampler, struct focus *focus);

/* Rings this bell too whenever the tape grows or ends; -1 for none. */
void sampler_listen(struct sampler *sampler, int bell);
/* Makes a sample start a new chunk: the next one, or the one after if that is under way. */
void sampler_cut(struct sampler *sampler);

/* After sampler_start(), any thread may call these. The record is on the tape when they return. */
void sampler_add(struct sampler *sampler, enum record_type type, const struct buffer *payload);
void sampler_note(struct sampler *sampler, const struct note *note);
/* A mark at this moment. */
void sampler_mark(struct sampler *sampler, const char *text);
