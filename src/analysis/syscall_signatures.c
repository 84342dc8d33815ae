/* The arguments of the system calls. The letters are explained in syscall_decode.c. */
#include <string.h>

#include "analysis/syscall_table.h"

struct signature {
    const char *names; /* with spaces between */
    const char *arguments;
};

/* Where 32-bit tasks split a wide argument in two, or pass them in another order or in memory. */
static const struct signature narrow_signatures[] = {
    { "mmap", "arguments:x =x" },
    { "select", "arguments:x" },
    { "clone", "flags:C stack:x parent_tid:x tls:x child_tid:x" },
    { "pread64 pwrite64", "fd:f buffer:x count:u offset_low:u offset_high:u" },
    { "fallocate", "fd:f mode:x offset_low:u offset_high:u length_low:u length_high:u" },
    { "fadvise64", "fd:f offset_low:u offset_high:u length:u advice:d" },
    { "readahead", "fd:f offset_low:u offset_high:u count:u" },
    { "sync_file_range", "fd:f offset_low:u offset_high:u count_low:u count_high:u flags:x" },
};

static const struct signature signatures[] = {
    { "getpid getppid gettid getuid geteuid getgid getegid getuid32 geteuid32 getgid32 getegid32 "
      "getpgrp setsid fork vfork pause sync sched_yield munlockall rt_sigreturn sigreturn "
      "restart_syscall inotify_init vhangup",
      "" },

    /* Descriptors */
    { "read write getdents getdents64", "fd:f buffer:x count:u" },
    { "pread64 pwrite64", "fd:f buffer:x count:u offset:l" },
    { "readv writev", "fd:f vector:x count:d" },
    { "preadv pwritev preadv2 pwritev2", "fd:f vector:x count:d offset:l" },
    { "close dup fsync fdatasync syncfs fchdir", "fd:f" },
    { "close_range", "first:d last:d flags:x" },
    { "dup2", "fd:f new:d" },
    { "dup3", "fd:f new:d flags:E" },
    { "lseek", "fd:f offset:l whence:W" },
    { "_llseek", "fd:f offset_high:u offset_low:u result:x whence:W" },
    { "fstat fstat64 fstatfs", "fd:f status:x" },
    { "fcntl fcntl64", "fd:f command:c argument:x" },
    { "ioctl", "fd:f request:x argument:x" },
    { "flock", "fd:f operation:d" },
    { "ftruncate", "fd:f length:l" },
    { "fallocate", "fd:f mode:x offset:l length:l" },
    { "fadvise64", "fd:f offset:l length:l advice:d" },
    { "readahead", "fd:f offset:l count:u" },
    { "sync_file_range", "fd:f offset:l count:l flags:x" },
    { "fchmod", "fd:f mode:o" },
    { "fchown fchown32", "fd:f user:d group:d" },
    { "fgetxattr fsetxattr", "fd:f name:s value:x size:u" },
    { "flistxattr", "fd:f list:x size:u" },
    { "fremovexattr", "fd:f name:s" },
    { "sendfile sendfile64", "out:f in:f offset:x count:u" },
    { "splice copy_file_range", "in:f in_offset:x out:f out_offset:x length:u flags:x" },
    { "tee", "in:f out:f length:u flags:x" },
    { "pipe", "fds:x" },
    { "pipe2", "fds:x flags:E" },
    { "eventfd2", "count:d flags:E" },
    { "memfd_create", "name:s flags:x" },

    /* Paths */
    { "open", "path:s flags:O mode:m" },
    { "openat", "dirfd:D path:s flags:O mode:m" },
    { "openat2", "dirfd:D path:s how:x size:u" },
    { "creat mkdir chmod", "path:s mode:o" },
    { "mkdirat fchmodat", "dirfd:D path:s mode:o" },
    { "mknod", "path:s mode:o device:x" },
    { "mknodat", "dirfd:D path:s mode:o device:x" },
    { "stat lstat stat64 lstat64 statfs", "path:s status:x" },
    { "newfstatat fstatat64", "dirfd:D path:s status:x flags:A" },
    { "statx", "dirfd:D path:s flags:A mask:x status:x" },
    { "access", "path:s mode:R" },
    { "faccessat", "dirfd:D path:s mode:R" },
    { "faccessat2", "dirfd:D path:s mode:R flags:A" },
    { "unlink rmdir chdir chroot swapoff acct", "path:s" },
    { "unlinkat", "dirfd:D path:s flags:U" },
    { "rename link symlink pivot_root", "old:s new:s" },
    { "renameat", "old_dirfd:D old:s new_dirfd:D new:s" },
    { "renameat2 linkat move_mount", "old_dirfd:D old:s new_dirfd:D new:s flags:x" },
    { "symlinkat", "old:s dirfd:D new:s" },
    { "readlink listxattr llistxattr", "path:s buffer:x size:u" },
    { "readlinkat", "dirfd:D path:s buffer:x size:u" },
    { "truncate", "path:s length:l" },
    { "chown lchown chown32 lchown32", "path:s user:d group:d" },
    { "fchownat", "dirfd:D path:s user:d group:d flags:A" },
    { "utime utimes", "path:s times:x" },
    { "utimensat", "dirfd:D path:s times:x flags:A" },
    { "getxattr lgetxattr setxattr lsetxattr", "path:s name:s value:x size:u" },
    { "removexattr lremovexattr", "path:s name:s" },
    { "getcwd", "buffer:x size:u" },
    { "umask", "mask:o" },
    { "mount", "source:s target:s type:s flags:x data:x" },
    { "umount2 swapon", "path:s flags:x" },
    { "inotify_add_watch", "fd:f path:s mask:x" },
    { "inotify_rm_watch", "fd:f watch:d" },

    /* Memory */
    { "brk", "address:x =x" },
    { "mmap mmap2", "address:x length:u protection:P flags:M fd:f offset:x =x" },
    { "munmap mlock munlock", "address:x length:u" },
    { "mprotect", "address:x length:u protection:P" },
    { "mremap", "address:x length:u new_length:u flags:x new_address:x =x" },
    { "madvise", "address:x length:u advice:V" },
    { "msync mlock2", "address:x length:u flags:x" },
    { "mincore", "address:x length:u vector:x" },
    { "shmget", "key:x size:u flags:o" },
    { "shmat", "id:d address:x flags:x =x" },
    { "shmdt set_tid_address set_thread_area", "address:x" },
    { "membarrier", "command:d flags:x" },

    /* Tasks */
    { "execve", "path:s arguments:x environment:x" },
    { "execveat", "dirfd:D path:s arguments:x environment:x flags:A" },
    { "clone", "flags:C stack:x" },
    { "clone3", "arguments:x size:u" },
    { "unshare", "flags:C" },
    { "setns", "fd:f type:C" },
    { "exit exit_group", "status:d" },
    { "wait4", "pid:d status:x options:x usage:x" },
    { "waitpid", "pid:d status:x options:x" },
    { "waitid", "type:d id:d information:x options:x usage:x" },
    { "futex futex_time64", "address:x operation:F value:d timeout:x address2:x value3:d" },
    { "set_robust_list", "head:x length:u" },
    { "rseq", "address:x length:u flags:x signature:x" },
    { "prctl", "option:d argument2:x argument3:x argument4:x argument5:x" },
    { "arch_prctl", "option:x address:x" },
    { "prlimit64", "pid:d resource:d new:x old:x" },
    { "getrlimit setrlimit ugetrlimit", "resource:d limit:x" },
    { "getrusage", "who:d usage:x" },
    { "getpgid getsid sched_getscheduler", "pid:d" },
    { "setpgid", "pid:d group:d" },
    { "pidfd_open", "pid:d flags:x" },
    { "setuid setgid setfsuid setfsgid setuid32 setgid32", "id:d" },
    { "setreuid setregid", "real:d effective:d" },
    { "setresuid setresgid", "real:d effective:d saved:d" },
    { "getresuid getresgid", "real:x effective:x saved:x" },
    { "getgroups setgroups", "count:d list:x" },
    { "capget capset", "header:x data:x" },
    { "getpriority", "which:d who:d" },
    { "setpriority", "which:d who:d nice:d" },
    { "sched_getaffinity sched_setaffinity", "pid:d size:u mask:x" },
    { "sched_setscheduler", "pid:d policy:d parameters:x" },
    { "sched_getparam sched_setparam", "pid:d parameters:x" },
    { "ptrace", "request:d pid:d address:x data:x" },
    { "seccomp", "operation:d flags:x arguments:x" },

    /* Signals */
    { "kill tkill", "pid:d signal:S" },
    { "tgkill", "pid:d tid:d signal:S" },
    { "pidfd_send_signal", "fd:f signal:S information:x flags:x" },
    { "rt_sigaction", "signal:S new:x old:x size:u" },
    { "rt_sigprocmask", "how:H new:x old:x size:u" },
    { "rt_sigsuspend rt_sigpending", "set:x size:u" },
    { "rt_sigtimedwait", "set:x information:x timeout:x size:u" },
    { "sigaltstack", "new:x old:x" },
    { "signalfd4", "fd:f set:x size:u flags:E" },

    /* Time and waiting */
    { "nanosleep", "request:x remainder:x" },
    { "clock_nanosleep clock_nanosleep_time64", "clock:K flags:x request:x remainder:x" },
    { "clock_gettime clock_settime clock_getres clock_gettime64", "clock:K time:x" },
    { "gettimeofday settimeofday", "time:x zone:x" },
    { "alarm", "seconds:d" },
    { "setitimer", "which:d new:x old:x" },
    { "timerfd_create", "clock:K flags:E" },
    { "timerfd_settime", "fd:f flags:x new:x old:x" },
    { "poll", "fds:x count:d timeout:d" },
    { "ppoll ppoll_time64", "fds:x count:d timeout:x mask:x" },
    { "select _newselect pselect6", "count:d read:x write:x except:x timeout:x" },
    { "epoll_create1 inotify_init1", "flags:E" },
    { "epoll_ctl", "epoll:f operation:L fd:f event:x" },
    { "epoll_wait epoll_pwait", "epoll:f events:x count:d timeout:d" },
    { "epoll_pwait2", "epoll:f events:x count:d timeout:x" },
    { "io_setup io_uring_setup", "entries:d parameters:x" },
    { "io_submit", "context:x count:l requests:x" },
    { "io_getevents", "context:x least:l most:l events:x timeout:x" },
    { "io_uring_enter", "fd:f submit:d least:d flags:x" },
    { "io_uring_register", "fd:f operation:d argument:x count:d" },

    /* Sockets */
    { "socket", "family:N type:T protocol:d" },
    { "socketpair", "family:N type:T protocol:d fds:x" },
    { "socketcall", "call:d arguments:x" },
    { "bind connect", "fd:f address:x length:d" },
    { "accept getsockname getpeername", "fd:f address:x length:x" },
    { "accept4", "fd:f address:x length:x flags:E" },
    { "listen", "fd:f backlog:d" },
    { "shutdown", "fd:f how:d" },
    { "sendto recvfrom", "fd:f buffer:x count:u flags:G address:x length:x" },
    { "sendmsg recvmsg", "fd:f message:x flags:G" },
    { "sendmmsg recvmmsg", "fd:f messages:x count:d flags:G" },
    { "setsockopt", "fd:f level:d option:d value:x length:d" },
    { "getsockopt", "fd:f level:d option:d value:x length:x" },

    /* The system */
    { "uname sysinfo times time", "result:x" },
    { "getrandom", "buffer:x count:u flags:x" },
    { "bpf", "command:d attributes:x size:u" },
    { "perf_event_open", "attributes:x pid:d cpu:d group:f flags:x" },
};

static const char *find(const struct signature *list, size_t count, const char *name)
{
    size_t length = strlen(name);

    for (size_t i = 0; i < count; i++)
        for (const char *at = list[i].names; (at = strstr(at, name)); at += length)
            if ((at == list[i].names || at[-1] == ' ') && (!at[length] || at[length] == ' '))
                return list[i].arguments;
    return NULL;
}

const char *syscall_signature(const char *name, bool narrow)
{
    const char *special =
        narrow ? find(narrow_signatures, COUNT_OF(narrow_signatures), name) : NULL;

    return special ? special : find(signatures, COUNT_OF(signatures), name);
}
