/* Hears of endings from the kernel's taskstats netlink family. */
#include <errno.h>
#include <linux/acct.h>
#include <linux/genetlink.h>
#include <linux/sock_diag.h>
#include <linux/taskstats.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/bytes.h"
#include "base/clock.h"
#include "collectors/exits/endings.h"

enum {
    /* The first with the process's id and age. Later ones only add fields at the end. */
    OLDEST_VERSION = 12,
    SOCKET_BUFFER = 4 << 20,
    LONGEST_REQUEST = 1024,
    MESSAGE_ROOM = 8192,
    MOST_AT_ONCE = 1 << 14,
};

#define NEEDED_SIZE (offsetof(struct taskstats, ac_tgetime) + sizeof(uint64_t))

struct listener {
    struct endings *endings;
    const struct host *host;
    int socket;
    uint16_t family;
    char *cpus;
    uint32_t drops;
    int64_t emptied; /* when the socket was last found so */
    _Alignas(struct nlmsghdr) char input[MESSAGE_ROOM];
};

static struct bytes find_attribute(struct bytes in, unsigned type)
{
    for (struct nlattr head; in.left >= sizeof head;) {
        memcpy(&head, take_bytes(&in, sizeof head).next, sizeof head);
        if (head.nla_len < sizeof head)
            break;

        struct bytes value = take_bytes(&in, head.nla_len - sizeof head);
        if ((head.nla_type & NLA_TYPE_MASK) == type && !in.failed)
            return value;
        take_bytes(&in, MIN(in.left, (size_t)(NLA_ALIGN(head.nla_len) - head.nla_len)));
    }
    return bytes_of("", 0);
}

/* Receives one message, and gives its attributes. Returns 0 or an errno, also from a refusal. */
static int receive(struct listener *listener, struct bytes *attributes)
{
    const size_t heads = NLMSG_HDRLEN + GENL_HDRLEN;
    ssize_t size = recv(listener->socket, listener->input, sizeof listener->input, MSG_DONTWAIT);
    const struct nlmsghdr *head = (const void *)listener->input;

    *attributes = bytes_of("", 0);
    if (size < (ssize_t)heads)
        return size < 0 ? errno : EPROTO;
    if (head->nlmsg_type == NLMSG_ERROR)
        return -((const struct nlmsgerr *)NLMSG_DATA(head))->error;
    *attributes = bytes_of(listener->input + heads, size - heads);
    return 0;
}

/* The kernel answers before send() returns, and only with a reply or a refusal. */
static int request(struct listener *listener, int family, int command, int attribute,
                   const void *value, size_t size)
{
    struct {
        struct nlmsghdr netlink;
        struct genlmsghdr generic;
        struct nlattr attribute;
        char value[LONGEST_REQUEST];
    } message = { { NLMSG_HDRLEN + GENL_HDRLEN + NLA_HDRLEN + NLA_ALIGN(size), family,
                    NLM_F_REQUEST, 0, 0 },
                  { command, 1, 0 },
                  { NLA_HDRLEN + size, attribute },
                  "" };

    if (size > sizeof message.value)
        return EMSGSIZE;
    memcpy(message.value, value, size);
    return send(listener->socket, &message, message.netlink.nlmsg_len, 0) < 0 ? errno : 0;
}

static bool parse_statistics(struct bytes attributes, struct taskstats *statistics)
{
    struct bytes found =
        find_attribute(find_attribute(attributes, TASKSTATS_TYPE_AGGR_PID), TASKSTATS_TYPE_STATS);

    *statistics = (struct taskstats){ 0 };
    memcpy(statistics, found.next, MIN(found.left, sizeof *statistics));
    return found.left >= NEEDED_SIZE && statistics->version >= OLDEST_VERSION;
}

static void take_statistics(struct listener *listener, const struct taskstats *in)
{
    int64_t now = host_now(listener->host), suspended = now - clock_read(CLOCK_MONOTONIC);
    uint64_t sampled = (in->ac_utime + in->ac_stime) * MICROSECOND;
    struct ending ending = {
        .task = { .time = now,
                  .thread = { .start = now - (int64_t)in->ac_etime * MICROSECOND,
                              .work = { in->cpu_run_virtual_total ? in->cpu_run_virtual_total
                                                                  : sampled,
                                        in->ac_utime, in->ac_stime, in->ac_minflt, in->ac_majflt },
                              .cpu_wait = in->cpu_delay_total,
                              .io_wait = in->blkio_delay_total,
                              .read_bytes = in->read_bytes,
                              .write_bytes = in->write_bytes,
                              .voluntary_switches = in->nvcsw,
                              .forced_switches = in->nivcsw,
                              .tid = (pid_t)in->ac_pid,
                              .nice = (int8_t)in->ac_nice,
                              .policy = in->ac_sched },
                  .process = { .start = now - (int64_t)in->ac_tgetime * MICROSECOND,
                               .pid = (pid_t)in->ac_tgid,
                               .ppid = (pid_t)in->ac_ppid,
                               .uid = in->ac_uid } },
        /* The message has an age and no time: it came since the socket was empty, or just before.
         */
        .doubt = now - listener->emptied + MAX(suspended, 0) + SECOND,
        .wait_status = in->ac_exitcode,
        .last = in->ac_flag & AGROUP,
        .finished = true,
        .sparse = true,
    };

    memcpy(ending.task.thread.comm, in->ac_comm, sizeof ending.task.thread.comm);
    endings_add(listener->endings, &ending);
}

static void drain(void *state)
{
    struct listener *listener = state;
    uint32_t counts[SK_MEMINFO_VARS] = { 0 };
    socklen_t size = sizeof counts;
    struct taskstats statistics;
    struct bytes attributes;

    for (int i = 0; i < MOST_AT_ONCE; i++) {
        int cause = receive(listener, &attributes);

        if (cause && cause != ENOBUFS)
            break;
        if (parse_statistics(attributes, &statistics))
            take_statistics(listener, &statistics);
    }
    listener->emptied = host_now(listener->host);
    if (getsockopt(listener->socket, SOL_SOCKET, SO_MEMINFO, counts, &size) == 0) {
        listener->endings->lost += counts[SK_MEMINFO_DROPS] - listener->drops;
        listener->drops = counts[SK_MEMINFO_DROPS];
    }
}

static bool refused(struct error *error, int cause)
{
    fail_system(error, cause, "cannot listen to taskstats");
    if (cause == EPERM)
        return fail_remedy(error, "run as root, or with CAP_NET_ADMIN");
    if (cause == EINVAL)
        return fail_remedy(error, "it works only in the first PID and user namespaces");
    return fail_remedy(error, "it needs CONFIG_TASKSTATS, and the first network namespace");
}

static bool subscribe(struct listener *listener, struct error *error)
{
    struct taskstats own;
    struct bytes reply;
    uint32_t pid = getpid();
    int cause = request(listener, GENL_ID_CTRL, CTRL_CMD_GETFAMILY, CTRL_ATTR_FAMILY_NAME,
                        TASKSTATS_GENL_NAME, sizeof TASKSTATS_GENL_NAME);

    if (cause || (cause = receive(listener, &reply)))
        return refused(error, cause);
    reply = find_attribute(reply, CTRL_ATTR_FAMILY_ID);
    memcpy(&listener->family, reply.next, MIN(reply.left, sizeof listener->family));
    cause = request(listener, listener->family, TASKSTATS_CMD_GET, TASKSTATS_CMD_ATTR_PID, &pid,
                    sizeof pid);
    if (cause || (cause = receive(listener, &reply)))
        return refused(error, cause);
    if (!parse_statistics(reply, &own))
        return fail(error, "taskstats is older than version %d; it needs Linux 5.19",
                    OLDEST_VERSION);
    cause =
        request(listener, listener->family, TASKSTATS_CMD_GET, TASKSTATS_CMD_ATTR_REGISTER_CPUMASK,
                listener->cpus, strlen(listener->cpus) + 1);
    if (!cause)
        cause = receive(listener, &reply);
    return !cause || cause == EAGAIN || refused(error, cause);
}

static void close_listener(void *state)
{
    struct listener *listener = state;

    if (listener->family)
        request(listener, listener->family, TASKSTATS_CMD_GET,
                TASKSTATS_CMD_ATTR_DEREGISTER_CPUMASK, listener->cpus, strlen(listener->cpus) + 1);
    close(listener->socket);
    free(listener->cpus);
    free(listener);
}

bool taskstats_open(struct informant *informant, struct endings *endings, struct tasks *tasks,
                    struct error *error)
{
    const char *cpus = host_read(tasks->host, "/sys/devices/system/cpu/possible");
    int room = SOCKET_BUFFER;

    if (!cpus)
        return fail_system(error, errno, "cannot read /sys/devices/system/cpu/possible");

    int descriptor = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_GENERIC);
    if (descriptor < 0)
        return refused(error, errno);
    setsockopt(descriptor, SOL_SOCKET, SO_RCVBUFFORCE, &room, sizeof room);

    struct listener *listener = NEW(struct listener);
    listener->endings = endings;
    listener->host = tasks->host;
    listener->socket = descriptor;
    listener->cpus = copy_bytes(cpus, strcspn(cpus, "\n"));
    listener->emptied = host_now(tasks->host);
    if (!subscribe(listener, error)) {
        close_listener(listener);
        return false;
    }
    *informant = (struct informant){ listener, descriptor, drain, close_listener };
    return true;
}
