/* hptop doctor: which sources work here, and for each other one why not and how to enable it. */
#include "cli/doctor.h"

#include "cli/collection.h"
#include "cli/output.h"

bool check_other_users(struct host *host, struct buffer *detail, struct error *error)
{
    buffer_add_text(detail, "I/O and wchan of every user's tasks");
    return host_read(host, "/proc/2/io") || host_read(host, "/proc/1/io") ||
           fail(error, "I/O and wchan of other users' tasks are unknown; run as root, or with "
                       "CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH");
}

bool check_delay_accounting(struct host *host, struct buffer *detail, struct error *error)
{
    int64_t on;

    buffer_add_text(detail, "The io_wait column, for tasks that started while it was on");
    if (!host_read_number(host, &on, "/proc/sys/kernel/task_delayacct"))
        return fail(error, "io_wait is unknown; it needs Linux 5.14 with CONFIG_TASK_DELAY_ACCT");
    return on || fail(error, "io_wait is unknown; enable it with 'sysctl kernel.task_delayacct=1'");
}

bool check_pressure(struct host *host, struct buffer *detail, struct error *error)
{
    buffer_add_text(detail, "The pressure columns");
    return host_read(host, "/proc/pressure/cpu") ||
           fail(error,
                "the pressure columns are unknown; boot with psi=1 on a kernel with CONFIG_PSI");
}

bool check_descriptors(struct host *host, struct buffer *detail, struct error *error)
{
    enum { COMFORTABLE = 512 };

    buffer_printf(detail, "%ld more files can be kept open", host->spare_descriptors);
    return host->spare_descriptors >= COMFORTABLE ||
           fail(error,
                "few files can be kept open, which makes sampling dearer; raise 'ulimit -Hn'");
}

static const struct {
    const char *name;
    checkup *check;
} checkups[] = {
    { "other users", check_other_users }, { "delay accounting", check_delay_accounting },
    { "pressure", check_pressure },       { "hardware counters", check_hardware_counters },
    { "descriptors", check_descriptors },
};

static void print_checkups(struct host *host, struct printer *printer)
{
    for (size_t i = 0; i < COUNT_OF(checkups); i++) {
        struct buffer detail = { 0 };
        struct error problem;
        bool works = checkups[i].check(host, &detail, &problem);

        printer_put_text(printer, checkups[i].name);
        printer_put_text(printer, works ? "on" : "unavailable");
        printer_put_text(printer, works ? buffer_text(&detail) : problem.message);
        buffer_free(&detail);
    }
}

static void print_sources(const struct frame *frame, struct printer *printer)
{
    const struct table *sources = &frame->tables[ENTITY_SOURCE];
    size_t columns = frame->schema.metrics[ENTITY_SOURCE].count;

    printer_add_columns(printer, frame->schema.metrics[ENTITY_SOURCE].items, columns);
    TABLE_EACH(row, sources)
        for (size_t column = 0; column < columns; column++)
            printer_put_text(printer, cell_text(sources, row, (int)column));
}

/* Also the collectors that are off by default, so that their trouble shows too. */
static struct collection *open_everything(const struct options *options, struct error *error)
{
    struct words names = { 0 };

    for (size_t i = 0; collectors[i]; i++)
        if (words_find(&options->without, collectors[i]->name) < 0)
            words_add(&names, collectors[i]->name);

    char *list = words_join(&names, ",");
    struct collection *collection = collection_open(options, list, error);
    free(list);
    words_free(&names);
    return collection;
}

static bool run_doctor(struct options *options, void *settings UNUSED, struct error *error)
{
    struct collection *collection = open_everything(options, error);
    FILE *stream = collection ? output_open(options, error) : NULL;

    if (stream) {
        struct printer *printer = printer_create(stream, output_format(options));

        collection_sample(collection, NULL);
        print_sources(collection_frame(collection), printer);
        print_checkups(collection_host(collection), printer);
        printer_free(printer);
    }
    collection_close(collection);
    return output_close(options, stream, stream, error);
}

const struct command doctor_command = {
    .name = "doctor",
    .synopsis = "",
    .summary = "Say which sources work here, and how to enable the others",
    .examples = "hptop doctor\twhy is a column unknown?",
    .shared = OUTPUT_OPTIONS "without,snapshots",
    .run = run_doctor,
};
