/* hptop without a command. */
#include "cli/options.h"

extern const struct command dump_command;

static bool run_screen(struct options *options, void *settings, struct error *error)
{
    options->count = 1;
    return dump_command.run(options, settings, error);
}

const struct command screen_command = {
    .name = "",
    .synopsis = "",
    .summary = "Show which cgroup, thread or disk is busy, now or a while ago",
    .examples = "hptop\tone interval of every process",
    .shared = TARGET_OPTIONS VIEW_OPTIONS SAMPLING_OPTIONS,
    .run = run_screen,
};
