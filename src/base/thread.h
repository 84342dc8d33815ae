/* Starting threads, and waking a thread that sits in poll(2). */
#pragma once

#include <pthread.h>

#include "base/error.h"

/* The new thread has every signal blocked, so that they all reach the main one. */
bool thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *context,
                  struct error *error);

/* A bell is a descriptor that is readable from bell_ring() until bell_silence(). -1 on failure. */
int bell_create(struct error *error);
void bell_ring(int bell);
void bell_silence(int bell);
