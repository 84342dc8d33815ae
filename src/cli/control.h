/*
 * The channel between `hptop ctl` and recorders: an abstract Unix socket for each, which leaves
 * nothing behind. Both ends check that the other belongs to the same user.
 */
#pragma once

#include <sys/types.h>

#include "base/buffer.h"
#include "base/words.h"

enum { LONGEST_CONTROL_MESSAGE = 8192 };

/* The listening socket, or -1. */
int control_listen(struct error *error);
/* Takes one request, and returns the socket to answer on; -1 if there is none worth answering. */
int control_accept(int listener, struct buffer *request);
/* Closes the socket. */
void control_answer(int socket, bool good, const char *text);

/* The addresses that claim to be this user's recorders. */
void control_find(struct words *addresses);
/* Connects, and gives the recorder's pid. -1 if it is gone, or is not this user's after all. */
int control_connect(const char *name, pid_t *pid);
/* Sends a request and waits for the answer. A refusal is an error. */
bool control_ask(int socket, const char *request, struct buffer *answer, struct error *error);
