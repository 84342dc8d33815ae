/*
 * The loan of ftrace's top-level buffer. The settings of function_graph exist only there, so
 * --graph cannot use a private instance. What each setting was is written to a journal before it
 * changes, so that the next hptop can put it back if this one is killed.
 */
#pragma once

#include "collectors/ftrace/instance.h"

struct loan {
    struct instance top;
    int journal; /* locked while the loan lasts */
};

/* Fails if anybody else uses the buffer. Call loan_end() only after success. */
bool loan_begin(struct loan *loan, struct tracing *tracing, struct error *error);
/* Replaces the content of a control file until the loan ends. */
bool loan_set(struct loan *loan, const char *file, const char *text, struct error *error);
/* Close the buffer's files first. */
void loan_end(struct loan *loan);
/* Ends the loan of an hptop that was killed. */
void loan_end_stale(struct tracing *tracing);
