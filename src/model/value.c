#include "model/value.h"

#include <errno.h>
#include <string.h>

#include "base/memory.h"

int value_compare(struct value a, struct value b)
{
    if (!a.text || !b.text)
        return COMPARE(a.number, b.number);
    return a.text == b.text ? 0 : strverscmp(a.text, b.text);
}

const char *state_describe(enum state state)
{
    static const char *const descriptions[] = {
        [UNREAD] = "not measured",
        [KNOWN] = "known",
        [NOT_APPLICABLE] = "does not apply",
        [DENIED] = "permission denied",
        [UNSUPPORTED] = "not provided by this kernel or hardware",
        [CONTROLLER_OFF] = "its cgroup controller is off",
        [ACCOUNTING_OFF] = "the kernel's accounting for it is switched off",
        [NO_BASELINE] = "needs a second sample",
        [OVER_BUDGET] = "too few file descriptors; raise ulimit -n",
        [READ_BLOCKED] = "the read is blocked",
        [EVENTS_LOST] = "events were lost",
    };

    return state < COUNT_OF(descriptions) ? descriptions[state] : descriptions[UNREAD];
}

enum state state_of_errno(int number)
{
    switch (number) {
    case EACCES:
    case EPERM:
        return DENIED;
    case EMFILE:
    case ENFILE:
        return OVER_BUDGET;
    case ENOENT:
    case EOPNOTSUPP:
    case ENOSYS:
        return UNSUPPORTED;
    default:
        return UNREAD;
    }
}
