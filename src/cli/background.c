#include "cli/background.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"

bool background_fork(int *ready, int *status, struct error *error)
{
    int ends[2], ending = 0;
    char byte;

    if (pipe2(ends, O_CLOEXEC) != 0)
        return fail_system(error, errno, "cannot create a pipe");

    pid_t child = fork();
    if (child < 0)
        return fail_system(error, errno, "cannot fork");
    close(ends[child ? 1 : 0]);
    *ready = child ? -1 : ends[1];
    if (!child) {
        setsid();
        return true;
    }
    if (read(ends[0], &byte, 1) == 1)
        printf("%d\n", (int)child);
    else if (waitpid(child, &ending, 0) == child)
        *status = WIFEXITED(ending) ? WEXITSTATUS(ending) : EXIT_FAILURE;
    close(ends[0]);
    return true;
}

void background_ready(int *ready)
{
    if (*ready < 0)
        return;

    int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    for (int stream = STDIN_FILENO; nothing >= 0 && stream <= STDERR_FILENO; stream++)
        dup2(nothing, stream);
    if (nothing > STDERR_FILENO)
        close(nothing);
    file_write_all(*ready, "", 1);
    close(*ready);
    *ready = -1;
}
