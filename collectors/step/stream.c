#include "collectors/step/stream.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

bool stream_send(int socket, enum packet_kind kind, const void *content, size_t size)
{
    struct step_packet packet;

    packet.kind = kind;
    packet.count = size / sizeof *packet.events;
    if (size)
        memcpy(packet.events, content, size);
    size += offsetof(struct step_packet, events);
    return TEMP_FAILURE_RETRY(send(socket, &packet, size, MSG_NOSIGNAL)) > 0;
}

bool stream_receive(int socket, struct step_packet *packet)
{
    return TEMP_FAILURE_RETRY(recv(socket, packet, sizeof *packet, 0)) > 0;
}
