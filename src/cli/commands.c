/* One line here adds a command. Help lists them in this order; the first is the default. */
#include "cli/options.h"

#define EACH_COMMAND(X) \
    X(screen) \
    X(record) \
    X(replay) \
    X(dump) \
    X(stat) \
    X(sched) \
    X(trace) \
    X(mica) \
    X(profile) \
    X(files) \
    X(pages) \
    X(info) \
    X(report) \
    X(serve) \
    X(ctl) \
    X(list) \
    X(doctor) \
    /* end */

#define DECLARE(name) extern const struct command name##_command;
#define LIST(name) &name##_command,

EACH_COMMAND(DECLARE)

const struct command *const commands[] = { EACH_COMMAND(LIST) NULL };
