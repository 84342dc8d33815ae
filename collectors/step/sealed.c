#include "collectors/step/sealed.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "base/file.h"
#include "base/quantity.h"

#ifndef MFD_EXEC
#define MFD_EXEC 0x10U
#endif

enum { SEALS = F_SEAL_SEAL | F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_WRITE };

static bool copy_and_seal(int original, int copy)
{
    ssize_t copied;

    while ((copied = sendfile(copy, original, NULL, GIB)) > 0)
        continue;
    return copied == 0 && fcntl(copy, F_ADD_SEALS, SEALS) == 0;
}

/* Returns only on failure, with the errno. */
static int start_again(int program)
{
    struct buffer line = { 0 };
    ARRAY(char *) words = { 0 };
    int cause = -file_read_at(AT_FDCWD, "/proc/self/cmdline", GIB, &line);

    for (size_t at = 0; at < line.length; at += strlen(line.data + at) + 1)
        ARRAY_PUSH(&words, line.data + at);
    ARRAY_PUSH(&words, NULL);
    if (!cause && fexecve(program, words.items, environ) != 0)
        cause = errno;
    ARRAY_FREE(&words);
    buffer_free(&line);
    return cause;
}

static int start_from_copy(int original)
{
    unsigned flags = MFD_CLOEXEC | MFD_ALLOW_SEALING;
    int copy = memfd_create("hptop", flags | MFD_EXEC);

    /* Kernels before 6.3 do not know that flag, and do not need it. */
    if (copy < 0 && errno == EINVAL)
        copy = memfd_create("hptop", flags);
    if (copy < 0)
        return errno;

    int cause = copy_and_seal(original, copy) ? start_again(copy) : errno;
    close(copy);
    return cause;
}

bool run_from_sealed_copy(struct error *error)
{
    int original = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);

    if (original < 0)
        return fail_system(error, errno, "cannot read hptop's own executable");

    int seals = fcntl(original, F_GET_SEALS);
    int cause = seals >= 0 && (seals & SEALS) == SEALS ? 0 : start_from_copy(original);
    close(original);
    prctl(PR_SET_NAME, "hptop");
    return !cause || fail_system(error, cause,
                                 "cannot run a sealed copy of hptop, which vm.memfd_noexec forbids "
                                 "when it is 2");
}
