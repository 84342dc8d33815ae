/*
 * The seven analyses of one process. Dependences, strides and branch history follow each thread;
 * predictor tables, footprint and reuse are shared, as memory is.
 */
#pragma once

#include "analysis/mica/counts.h"

struct analyser;

struct analyser *analyser_create(void);
void analyser_free(struct analyser *analyser);

void analyser_add(struct analyser *analyser, int thread, const struct instruction *instruction);
void analyser_end_thread(struct analyser *analyser, int thread);
/* Says that an unknown stretch follows. Only the predictors and the footprint carry over. */
void analyser_end_burst(struct analyser *analyser, int thread);

const struct mica_counts *analyser_counts(const struct analyser *analyser);
/* Starts the counts and the footprint afresh. Everything else stays warm. */
void analyser_next_interval(struct analyser *analyser);
