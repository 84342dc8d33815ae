#include "cli/control.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/scan.h"
#include "base/text.h"

enum { BACKLOG = 64, LARGEST_SOCKET_LIST = 64 << 20, REQUEST_SECONDS = 1, ANSWER_SECONDS = 60 };

static char *address_prefix(void)
{
    return format_text("@hptop-control-%u-", (unsigned)geteuid());
}

static socklen_t make_address(struct sockaddr_un *address, const char *name)
{
    size_t length = MIN(strlen(name), sizeof address->sun_path);

    *address = (struct sockaddr_un){ .sun_family = AF_UNIX };
    memcpy(address->sun_path + 1, name + 1, length - 1);
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + length);
}

static bool peer_is_own(int socket, pid_t *pid)
{
    struct ucred peer = { 0 };
    bool known =
        getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof peer }) == 0;

    *pid = peer.pid;
    return known && peer.uid == geteuid();
}

static bool receive(int socket, long seconds, struct buffer *message)
{
    setsockopt(socket, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){ .tv_sec = seconds },
               sizeof(struct timeval));
    buffer_clear(message);

    ssize_t size =
        recv(socket, buffer_reserve(message, LONGEST_CONTROL_MESSAGE), LONGEST_CONTROL_MESSAGE, 0);
    buffer_commit(message, MAX(size, 0));
    return size > 0;
}

/* The nanoseconds in the name keep anybody else from taking it first. */
int control_listen(struct error *error)
{
    char *prefix = address_prefix();
    char *name =
        format_text("%s%d-%llx", prefix, (int)getpid(), (long long)clock_read(CLOCK_REALTIME));
    int listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    struct sockaddr_un address;
    socklen_t size = make_address(&address, name);

    if (listener < 0 || bind(listener, (struct sockaddr *)&address, size) != 0 ||
        listen(listener, BACKLOG) != 0) {
        fail_system(error, errno, "cannot listen for 'hptop ctl'");
        if (listener >= 0)
            close(listener);
        listener = -1;
    }
    free(prefix);
    free(name);
    return listener;
}

int control_accept(int listener, struct buffer *request)
{
    int client = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
    pid_t pid;

    if (client < 0 || (peer_is_own(client, &pid) && receive(client, REQUEST_SECONDS, request)))
        return client;
    close(client);
    return -1;
}

void control_answer(int socket, bool good, const char *text)
{
    char *message = format_text("%c%s", good ? '+' : '-', text);

    send(socket, message, strnlen(message, LONGEST_CONTROL_MESSAGE), MSG_NOSIGNAL | MSG_DONTWAIT);
    free(message);
    close(socket);
}

void control_find(struct words *addresses)
{
    char *prefix = address_prefix();
    struct buffer list = { 0 };

    file_read_at(AT_FDCWD, "/proc/net/unix", LARGEST_SOCKET_LIST, &list);
    for (char *text = list.data, *line; text && (line = scan_line(&text));) {
        const char *name = strrchr(line, ' ');

        if (name && text_starts_with(name + 1, prefix) && words_find(addresses, name + 1) < 0)
            words_add(addresses, name + 1);
    }
    buffer_free(&list);
    free(prefix);
}

/* Without blocking, since an impostor need never accept. */
int control_connect(const char *name, pid_t *pid)
{
    int recorder = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    struct sockaddr_un address;
    socklen_t size = make_address(&address, name);

    if (recorder < 0 || (connect(recorder, (struct sockaddr *)&address, size) == 0 &&
                         peer_is_own(recorder, pid) && fcntl(recorder, F_SETFL, 0) == 0))
        return recorder;
    close(recorder);
    return -1;
}

bool control_ask(int socket, const char *request, struct buffer *answer, struct error *error)
{
    struct buffer message = { 0 };
    bool answered = send(socket, request, strlen(request), MSG_NOSIGNAL) > 0 &&
                    receive(socket, ANSWER_SECONDS, &message);
    bool good = answered ? message.data[0] == '+' || fail(error, "%s", message.data + 1)
                         : fail(error, "it did not answer");

    buffer_clear(answer);
    if (good)
        buffer_add_text(answer, message.data + 1);
    buffer_free(&message);
    return good;
}
