/*
 * What the stepping helper tells hptop, over a socket that keeps packets whole. hptop says nothing
 * back: it closes its side, or dies, and the helper then lets every thread go.
 */
#pragma once

#include <sys/types.h>

#include "analysis/mica/instruction.h"
#include "base/error.h"

enum { LONGEST_COMM = 16, EVENTS_PER_PACKET = 256 };

enum step_kind {
    STEP_INSTRUCTION,
    STEP_NAME, /* comes before a process's first instruction, and when it changes */
    STEP_END_BURST,
    STEP_END_THREAD,
    STEP_END_PROCESS,
};

struct step_event {
    enum step_kind kind;
    pid_t pid, tid;
    union {
        struct instruction instruction;
        char comm[LONGEST_COMM];
    };
};

/* Why a thread that ran could not be stepped. */
enum step_obstacle { OBSTACLE_REFUSED, OBSTACLE_32_BIT, OBSTACLE_IGNORES_TRAP, OBSTACLE_COUNT };

struct step_totals {
    int64_t bursts, held, elapsed;
    int64_t obstacles[OBSTACLE_COUNT];
};

enum packet_kind { PACKET_READY, PACKET_EVENTS, PACKET_FAILURE, PACKET_DONE };

struct step_packet {
    enum packet_kind kind;
    unsigned count;
    union {
        struct step_event events[EVENTS_PER_PACKET];
        struct step_totals totals; /* when done */
        struct error failure;
    };
};

/* `content` is the union's member for that kind. False if nobody listens any more. */
bool stream_send(int socket, enum packet_kind kind, const void *content, size_t size);
/* Waits for a packet. False at the end of the stream. */
bool stream_receive(int socket, struct step_packet *packet);
