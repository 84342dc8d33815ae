#include "base/thread.h"

#include <errno.h>
#include <signal.h>
#include <sys/eventfd.h>

bool thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *context,
                  struct error *error)
{
    sigset_t all, before;

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int cause = pthread_create(thread, NULL, run, context);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (cause)
        return fail_system(error, cause, "cannot start the thread %s", name);
    pthread_setname_np(*thread, name);
    return true;
}

int bell_create(struct error *error)
{
    int bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);

    if (bell < 0)
        fail_system(error, errno, "cannot create an eventfd");
    return bell;
}

void bell_ring(int bell)
{
    eventfd_write(bell, 1);
}

void bell_silence(int bell)
{
    eventfd_t rings;

    eventfd_read(bell, &rings);
}
