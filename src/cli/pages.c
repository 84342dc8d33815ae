/* hptop pages: memory by class, or an address range page by page. Also the former for the screen.
 */
#include <ctype.h>
#include <errno.h>

#include "base/clock.h"
#include "cli/inspect.h"
#include "cli/naming.h"
#include "cli/output.h"
#include "collectors/pages/classes.h"
#include "collectors/pages/pagemap.h"
#include "export/sheets.h"

enum { MOST_PAGES = 1 << 24, PAGES_PER_TABLE = 4096 };

struct range {
    bool given;
    uint64_t first, last; /* addresses */
};

static bool take_address(const char **text, uint64_t *address)
{
    char *end;

    if (!isxdigit((unsigned char)**text))
        return false;
    errno = 0;
    *address = strtoull(*text, &end, 16);
    *text = end;
    return errno == 0;
}

static bool option_range(void *field, const char *text, struct error *error)
{
    struct range *range = field;
    const char *rest = text;
    uint64_t end = 0;
    bool good = take_address(&rest, &range->first), has_end = good && *rest == '-';

    rest += has_end;
    if (!good || (has_end && !take_address(&rest, &end)) || *rest)
        return fail_usage(error,
                          "'%.60s' is no range; give hexadecimal START or START-END, as in "
                          "/proc/PID/maps",
                          text);
    range->given = true;
    range->last = has_end ? end - 1 : range->first;
    return !has_end || end > range->first ||
           fail_usage(error, "the end is not included, so it must be above the start");
}

static bool print_pages(const struct options *options, FILE *stream, struct pagemap *pagemap,
                        uint64_t page, uint64_t last, struct error *error)
{
    struct printer *printer = printer_create(stream, output_format(options));
    bool good = true;

    for (uint64_t first = page; good && page <= last;) {
        sheet_list sheets = { 0 };
        struct sheet *sheet = sheets_add(&sheets, "pages", "", NULL, 0);

        pagemap_add_columns(sheet);
        if (page == first)
            printer_add_columns(printer, sheet->columns.items, sheet->columns.count);
        while (good && page <= last && sheet_rows(sheet) < PAGES_PER_TABLE)
            good = pagemap_put(pagemap, sheet, page++, error);
        ARRAY_EACH(cell, &sheet->cells)
            printer_put(printer, *cell);
        printer_flush(printer);
        sheets_free(&sheets);
        good = good && output_check(options, stream, error);
    }
    printer_free(printer);
    return good;
}

static bool show_range(const struct options *options, const struct target *target,
                       const struct range *range, struct error *error)
{
    uint64_t first = range->first / target->host->page_size,
             last = range->last / target->host->page_size;
    struct pagemap *pagemap = NULL;
    pid_list pids = { 0 };

    if (last - first >= MOST_PAGES)
        return fail_usage(error, "--range: that is more than %d pages; ask for a part of it",
                          MOST_PAGES);
    target_list_processes(target, &pids);
    if (pids.count == 1)
        pagemap = pagemap_open(target->host, pids.items[0], error);
    else
        fail_usage(error, "--range is for one process, and %zu match; give -p PID", pids.count);
    ARRAY_FREE(&pids);

    FILE *stream = pagemap ? output_open(options, error) : NULL;
    bool good = stream && print_pages(options, stream, pagemap, first, last, error);
    if (good && pagemap_was_denied(pagemap))
        say_warning(options, "pfn, refs and flags are unknown: the kernel shows page frames only "
                             "to root with CAP_SYS_ADMIN");
    pagemap_close(pagemap);
    return output_close(options, stream, good, error);
}

static bool show_classes(const struct options *options, const struct target *target,
                         struct error *error)
{
    sheet_list sheets = { 0 };
    struct visits visits;
    FILE *stream =
        classes_list(target, &sheets, &visits, error) ? output_open(options, error) : NULL;

    if (stream && visits.denied)
        say_warning(options, VISITS_DENIED, visits.denied);
    if (stream)
        sheets_print(stream, output_format(options), &sheets, false);
    sheets_free(&sheets);
    return output_close(options, stream, stream, error);
}

static bool run_pages(struct options *options, void *settings, struct error *error)
{
    const struct range *range = settings;
    struct target target;

    if (!options->cgroup && !scope_names_tasks(&options->scope))
        return fail_usage(error, "no process named; give -p PID, --comm NAME or -G NAME");

    bool good = name_target(options, 0, &target, error) &&
                (range->given ? show_range(options, &target, range, error)
                              : show_classes(options, &target, error));
    target_free(&target);
    return good;
}

inspection_work inspect_memory;

bool inspect_memory(struct inspection *inspection, struct target *target, struct error *error)
{
    bool good = true;

    for (int64_t due = 0; good && inspection_wait(inspection, NULL, 0, due);) {
        int64_t start = clock_read(CLOCK_MONOTONIC);
        struct insight insight = { 0 };
        struct visits visits;

        good = classes_list(target, &insight.sheets, &visits, error);
        inspection_publish(inspection, &insight);
        due = inspection_next_look(start);
    }
    return good;
}

static const struct option_spec pages_options[] = {
    { 0, "range", "START[-END]", "Print a row for each page of these hexadecimal addresses",
      option_range, 0 },
    { 0 },
};

const struct command pages_command = {
    .name = "pages",
    .synopsis = "",
    .summary = "Show a process's memory by class, or page by page",
    .examples = "hptop pages -p 1234\theap, stack, files and shared memory\n"
                "hptop pages -p 1234 --range 7f3a2c000000-7f3a2c021000\twhich pages are present",
    .shared = TARGET_OPTIONS OUTPUT_OPTIONS,
    .options = pages_options,
    .settings_size = sizeof(struct range),
    .run = run_pages,
};
