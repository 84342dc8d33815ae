/* hptop list: what can be named in options. */
#include "cli/list.h"

#include "cli/output.h"

static const struct {
    const char *name;
    lister *list;
} subjects[] = {
    { "columns", list_columns },
    { "events", list_events },
    { "containers", list_containers },
};

static bool run_list(struct options *options, void *settings UNUSED, struct error *error)
{
    const char *names[COUNT_OF(subjects) + 1] = { NULL };
    int subject;

    for (size_t i = 0; i < COUNT_OF(subjects); i++)
        names[i] = subjects[i].name;
    if (!parse_choice(options->arguments.items[0], names, "subject", &subject, error))
        return false;

    FILE *stream = output_open(options, error);
    if (!stream)
        return false;

    struct printer *printer = printer_create(stream, output_format(options));
    bool good = subjects[subject].list(options, printer, error);
    printer_free(printer);
    return output_close(options, stream, good, error);
}

const struct command list_command = {
    .name = "list",
    .synopsis = "columns|events|containers",
    .summary = "List what can be named in options",
    .examples = "hptop list columns -v cgroups\twhat the cgroups view can show\n"
                "hptop list containers\tthe names that -G takes",
    .shared = OUTPUT_OPTIONS "view,snapshots",
    .least_arguments = 1,
    .most_arguments = 1,
    .run = run_list,
};
