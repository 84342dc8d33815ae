/*
 * The types in a signature: d int, l long, u unsigned, x hexadecimal, o octal, s string,
 * f descriptor, m a mode that counts only if the flags before it create a file, S signal, and the
 * letters of `vocabularies`. A last word "=x" marks a result that is an address.
 */
#include "analysis/syscall_decode.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/futex.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

#include "model/format.h"

/* The name applies where the bits under `mask` equal `value`, and accounts for those bits. */
struct word {
    const char *name;
    uint32_t value, mask;
};

/* clang-format off */
#define FLAG(name) { #name, (uint32_t)(name), (uint32_t)(name) }
#define FIELD(name, mask) { #name, (uint32_t)(name), (uint32_t)(mask) }
#define CHOICE(name) { #name, (uint32_t)(name), UINT32_MAX }
#define WORDS_OF(...) (const struct word[]) { __VA_ARGS__, { 0 } }

static const struct word *const vocabularies[128] = {
    ['A'] = WORDS_OF(FLAG(AT_SYMLINK_NOFOLLOW), FLAG(AT_EACCESS), FLAG(AT_SYMLINK_FOLLOW),
                     FLAG(AT_NO_AUTOMOUNT), FLAG(AT_EMPTY_PATH)),
    ['C'] = WORDS_OF(FLAG(CLONE_VM), FLAG(CLONE_FS), FLAG(CLONE_FILES), FLAG(CLONE_SIGHAND),
                     FLAG(CLONE_VFORK), FLAG(CLONE_PARENT), FLAG(CLONE_THREAD), FLAG(CLONE_NEWNS),
                     FLAG(CLONE_SYSVSEM), FLAG(CLONE_SETTLS), FLAG(CLONE_PARENT_SETTID),
                     FLAG(CLONE_CHILD_CLEARTID), FLAG(CLONE_CHILD_SETTID), FLAG(CLONE_NEWCGROUP),
                     FLAG(CLONE_NEWUTS), FLAG(CLONE_NEWIPC), FLAG(CLONE_NEWUSER),
                     FLAG(CLONE_NEWPID), FLAG(CLONE_NEWNET), FIELD(SIGCHLD, CSIGNAL)),
    ['D'] = WORDS_OF(CHOICE(AT_FDCWD)),
    ['E'] = WORDS_OF(FLAG(O_CLOEXEC), FLAG(O_NONBLOCK)),
    ['F'] = WORDS_OF(FIELD(FUTEX_WAIT, 0x7f), FIELD(FUTEX_WAKE, 0x7f), FIELD(FUTEX_REQUEUE, 0x7f),
                     FIELD(FUTEX_CMP_REQUEUE, 0x7f), FIELD(FUTEX_WAKE_OP, 0x7f),
                     FIELD(FUTEX_LOCK_PI, 0x7f), FIELD(FUTEX_UNLOCK_PI, 0x7f),
                     FIELD(FUTEX_WAIT_BITSET, 0x7f), FIELD(FUTEX_WAKE_BITSET, 0x7f),
                     FLAG(FUTEX_PRIVATE_FLAG), FLAG(FUTEX_CLOCK_REALTIME)),
    ['G'] = WORDS_OF(FLAG(MSG_OOB), FLAG(MSG_PEEK), FLAG(MSG_TRUNC), FLAG(MSG_DONTWAIT),
                     FLAG(MSG_WAITALL), FLAG(MSG_NOSIGNAL), FLAG(MSG_MORE), FLAG(MSG_CMSG_CLOEXEC)),
    ['H'] = WORDS_OF(CHOICE(SIG_BLOCK), CHOICE(SIG_UNBLOCK), CHOICE(SIG_SETMASK)),
    ['K'] = WORDS_OF(CHOICE(CLOCK_REALTIME), CHOICE(CLOCK_MONOTONIC), CHOICE(CLOCK_BOOTTIME),
                     CHOICE(CLOCK_PROCESS_CPUTIME_ID), CHOICE(CLOCK_THREAD_CPUTIME_ID),
                     CHOICE(CLOCK_MONOTONIC_RAW)),
    ['L'] = WORDS_OF(CHOICE(EPOLL_CTL_ADD), CHOICE(EPOLL_CTL_DEL), CHOICE(EPOLL_CTL_MOD)),
    ['M'] = WORDS_OF(FIELD(MAP_SHARED, MAP_TYPE), FIELD(MAP_PRIVATE, MAP_TYPE),
                     FIELD(MAP_SHARED_VALIDATE, MAP_TYPE), FLAG(MAP_FIXED), FLAG(MAP_ANONYMOUS),
                     FLAG(MAP_DENYWRITE), FLAG(MAP_LOCKED), FLAG(MAP_NORESERVE), FLAG(MAP_POPULATE),
                     FLAG(MAP_STACK), FLAG(MAP_HUGETLB), FLAG(MAP_FIXED_NOREPLACE)),
    ['N'] = WORDS_OF(CHOICE(AF_UNIX), CHOICE(AF_INET), CHOICE(AF_INET6), CHOICE(AF_NETLINK),
                     CHOICE(AF_PACKET), CHOICE(AF_VSOCK)),
    ['O'] = WORDS_OF(FIELD(O_RDONLY, O_ACCMODE), FIELD(O_WRONLY, O_ACCMODE),
                     FIELD(O_RDWR, O_ACCMODE), FLAG(O_CREAT), FLAG(O_EXCL), FLAG(O_NOCTTY),
                     FLAG(O_TRUNC), FLAG(O_APPEND), FLAG(O_NONBLOCK), FLAG(O_SYNC), FLAG(O_DSYNC),
                     FLAG(O_DIRECT), FLAG(O_TMPFILE), FLAG(O_DIRECTORY), FLAG(O_NOFOLLOW),
                     FLAG(O_NOATIME), FLAG(O_CLOEXEC), FLAG(O_PATH)),
    ['P'] = WORDS_OF(CHOICE(PROT_NONE), FLAG(PROT_READ), FLAG(PROT_WRITE), FLAG(PROT_EXEC)),
    ['R'] = WORDS_OF(CHOICE(F_OK), FLAG(R_OK), FLAG(W_OK), FLAG(X_OK)),
    ['T'] = WORDS_OF(FIELD(SOCK_STREAM, 0xf), FIELD(SOCK_DGRAM, 0xf), FIELD(SOCK_RAW, 0xf),
                     FIELD(SOCK_SEQPACKET, 0xf), FLAG(SOCK_CLOEXEC), FLAG(SOCK_NONBLOCK)),
    ['U'] = WORDS_OF(FLAG(AT_REMOVEDIR)),
    ['V'] = WORDS_OF(CHOICE(MADV_NORMAL), CHOICE(MADV_RANDOM), CHOICE(MADV_SEQUENTIAL),
                     CHOICE(MADV_WILLNEED), CHOICE(MADV_DONTNEED), CHOICE(MADV_FREE),
                     CHOICE(MADV_HUGEPAGE), CHOICE(MADV_NOHUGEPAGE), CHOICE(MADV_DONTDUMP)),
    ['W'] = WORDS_OF(CHOICE(SEEK_SET), CHOICE(SEEK_CUR), CHOICE(SEEK_END), CHOICE(SEEK_DATA),
                     CHOICE(SEEK_HOLE)),
    ['c'] = WORDS_OF(CHOICE(F_DUPFD), CHOICE(F_GETFD), CHOICE(F_SETFD), CHOICE(F_GETFL),
                     CHOICE(F_SETFL), CHOICE(F_GETLK), CHOICE(F_SETLK), CHOICE(F_SETLKW),
                     CHOICE(F_DUPFD_CLOEXEC), CHOICE(F_SETPIPE_SZ), CHOICE(F_GETPIPE_SZ)),
};
/* clang-format on */

#define UNKNOWN_SIGNATURE "arg0:x arg1:x arg2:x arg3:x arg4:x arg5:x"

void call_texts_clear(struct call_texts *texts)
{
    for (unsigned i = 0; i < CALL_ARGUMENTS; i++)
        free(texts->texts[i]);
    *texts = (struct call_texts){ 0 };
}

static void add_hexadecimal(struct buffer *out, uint64_t value)
{
    char digits[16], *first = digits + sizeof digits;

    if (value)
        buffer_add_text(out, "0x");
    do
        *--first = "0123456789abcdef"[value % 16];
    while (value /= 16);
    buffer_add(out, first, digits + sizeof digits - first);
}

static void add_decimal(struct buffer *out, int64_t value)
{
    if (value == (int32_t)value)
        format_exact(out, (double)value);
    else
        buffer_printf(out, "%" PRId64, value);
}

static void add_words(struct buffer *out, const struct word *words, uint32_t value)
{
    uint32_t explained = 0;

    for (; words->name; words++) {
        if ((value & words->mask) != words->value || explained & words->mask)
            continue;
        buffer_add_text(out, explained ? "|" : "");
        buffer_add_text(out, words->name);
        explained |= words->mask;
    }
    if (explained && !(value & ~explained))
        return;
    buffer_add_text(out, explained ? "|" : "");
    add_hexadecimal(out, value & ~explained);
}

/* A backslash goes before whatever could be taken for the end of the text. */
static void add_quoted(struct buffer *out, const char *text, const char *quotes, bool late)
{
    buffer_add_byte(out, quotes[0]);
    for (; *text; text++) {
        if (*text == quotes[1] || *text == '\\')
            buffer_add_byte(out, '\\');
        buffer_add_byte(out, *text);
    }
    buffer_add_byte(out, quotes[1]);
    if (late)
        buffer_add_byte(out, '?');
}

static void add_number(struct buffer *out, char type, uint64_t value, bool narrow)
{
    const char *signal = type == 'S' ? sigabbrev_np((int)value) : NULL;

    if (signal)
        buffer_printf(out, "SIG%s", signal);
    else if (vocabularies[(int)type] && (type != 'D' || (int)value == AT_FDCWD))
        add_words(out, vocabularies[(int)type], (uint32_t)value);
    else if (type == 'o' || type == 'm')
        buffer_printf(out, "%#o", (unsigned)value);
    else if (type == 'x' || type == 's' || (type == 'u' && value > INT64_MAX))
        add_hexadecimal(out, value);
    else if (type == 'u' || (type == 'l' && !narrow))
        add_decimal(out, (int64_t)value);
    else
        add_decimal(out, (int32_t)value);
}

static bool creates_file(uint64_t flags)
{
    return flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE;
}

enum referent syscall_referent(const struct syscall *syscall, unsigned argument)
{
    const char *colon = syscall->signature ? strchr(syscall->signature, ':') : NULL;

    for (; colon && argument; argument--)
        colon = strchr(colon + 1, ':');
    if (!colon)
        return REFERS_TO_NOTHING;
    if (colon[1] == 's')
        return REFERS_TO_STRING;
    return colon[1] == 'f' || colon[1] == 'D' ? REFERS_TO_FILE : REFERS_TO_NOTHING;
}

void syscall_format_arguments(struct buffer *out, const struct syscall *syscall,
                              const struct call *call, const struct call_texts *texts)
{
    const char *name = syscall->signature ? syscall->signature : UNKNOWN_SIGNATURE, *colon;
    bool narrow = call->slot >= CALLS_PER_ABI;

    for (unsigned i = 0; i < CALL_ARGUMENTS && (colon = strchr(name, ':')); i++) {
        uint64_t value = narrow ? (uint32_t)call->arguments[i] : call->arguments[i];
        const char *text = texts->texts[i];
        char type = colon[1];

        if (type == 'm' && i && !creates_file(call->arguments[i - 1]))
            break;
        buffer_add_text(out, i ? ", " : "");
        buffer_add(out, name, colon + 1 - name);
        buffer_add_byte(out, ' ');
        if (type != 's' || !text)
            add_number(out, type, value, narrow);
        if (text)
            add_quoted(out, text, type == 's' ? "\"\"" : "<>", texts->late);
        name = colon + (colon[2] ? 3 : 2);
    }
}

void syscall_format_error(struct buffer *out, int64_t result)
{
    /* The kernel's own, which a tracer sees before a call is restarted or fails with EINTR. */
    enum { FIRST_INTERNAL = 512 };
    static const char *const internal[] = { "ERESTARTSYS", "ERESTARTNOINTR", "ERESTARTNOHAND",
                                            "ENOIOCTLCMD", "ERESTART_RESTARTBLOCK" };
    int number = (int)-result;
    const char *name = number >= FIRST_INTERNAL && number < FIRST_INTERNAL + (int)COUNT_OF(internal)
                           ? internal[number - FIRST_INTERNAL]
                           : strerrorname_np(number);

    if (name)
        buffer_add_text(out, name);
    else
        buffer_printf(out, "E%d", number);
}

void syscall_format_result(struct buffer *out, const struct syscall *syscall, int64_t result)
{
    if (syscall_failed(result)) {
        buffer_add_text(out, "-1 ");
        syscall_format_error(out, result);
    } else if (syscall->signature && strchr(syscall->signature, '=')) {
        add_hexadecimal(out, (uint64_t)result);
    } else {
        add_decimal(out, result);
    }
}
