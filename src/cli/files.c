/* hptop files: the page cache by file, and open descriptors. Also the screen's list of files. */
#include "base/clock.h"
#include "cli/inspect.h"
#include "cli/naming.h"
#include "cli/output.h"
#include "cli/run.h"
#include "collectors/files/descriptors.h"
#include "collectors/files/survey.h"
#include "export/sheets.h"

struct files_settings {
    bool open;
};

struct watch {
    struct options *options;
    struct target target;
    struct survey *survey;
    FILE *stream;
    struct printer *printer; /* for JSON and CSV, which go on from one interval to the next */
};

static const struct metric interval_columns[] = {
    { .name = "time", .unit = WORDS },
    { .name = "seq", .unit = IDENTIFIER },
    { .name = "interval", .unit = SECONDS },
};

static void add_survey(sheet_list *sheets, const struct survey *survey, const struct survey *before,
                       bool brief)
{
    char *title = survey_summary(survey);
    struct sheet *sheet = sheets_add(sheets, "files", title, NULL, 0);

    survey_add_columns(sheet, before);
    for (size_t i = 0; i < survey_count(survey); i++)
        survey_put(sheet, survey, i, before, brief);
    free(title);
}

static void print_for_programs(struct watch *watch, const struct sheet *sheet, int64_t sequence,
                               int64_t interval)
{
    struct buffer time = { 0 };

    if (!watch->printer) {
        watch->printer = printer_create(watch->stream, output_format(watch->options));
        printer_add_columns(watch->printer, interval_columns, COUNT_OF(interval_columns));
        printer_add_columns(watch->printer, sheet->columns.items, sheet->columns.count);
    }
    clock_format_utc(&time, clock_read(CLOCK_REALTIME));
    for (size_t row = 0; row < sheet_rows(sheet); row++) {
        printer_put_text(watch->printer, time.data);
        printer_put_number(watch->printer, (double)sequence);
        printer_put_number(watch->printer, clock_seconds(interval));
        for (size_t column = 0; column < sheet->columns.count; column++)
            printer_put(watch->printer, sheet_cell(sheet, row, column));
    }
    printer_flush(watch->printer);
    buffer_free(&time);
}

static bool print_interval(struct watch *watch, int64_t sequence, int64_t interval,
                           struct error *error)
{
    bool text = output_format(watch->options) == FORMAT_TEXT;
    struct visits visits;
    struct survey *survey = survey_take(&watch->target, &visits, error);
    sheet_list sheets = { 0 };

    if (!survey)
        return false;
    add_survey(&sheets, survey, watch->survey, text);
    survey_free(watch->survey);
    watch->survey = survey;
    if (text) {
        struct buffer time = { 0 };

        clock_format_local(&time, clock_read(CLOCK_REALTIME), "%H:%M:%S");
        fprintf(watch->stream, "%s%s\n", sequence > 1 ? "\n" : "", buffer_text(&time));
        sheets_print(watch->stream, FORMAT_TEXT, &sheets, false);
        buffer_free(&time);
    } else {
        print_for_programs(watch, sheets.items[0], sequence, interval);
    }
    sheets_free(&sheets);
    return output_check(watch->options, watch->stream, error);
}

static bool print_intervals(struct watch *watch, struct error *error)
{
    struct options *options = watch->options;
    int64_t delay = options->delay ? options->delay : SECOND;
    struct run run;
    bool good = run_prepare(&run, options, error) && run_start(&run, error);
    int64_t last = run.started, due = last, end = run.deadline;

    run_watch_pids(&run);
    /* The last interval is a whole one. */
    run.deadline = NEVER;
    for (int64_t sequence = 1; good && due < end && (!options->count || sequence <= options->count);
         sequence++) {
        due = MAX(due + delay, clock_read(CLOCK_MONOTONIC));
        while (run_wait(&run, NULL, 0, due) && clock_read(CLOCK_MONOTONIC) < due)
            continue;
        if (run.over)
            break;

        int64_t now = clock_read(CLOCK_MONOTONIC);
        good = print_interval(watch, sequence, now - last, error);
        last = now;
    }
    run_finish(&run);
    return good;
}

static bool run_files(struct options *options, void *given, struct error *error)
{
    const struct files_settings *settings = given;
    bool repeats = options->delay || options->count || options->time;
    struct watch watch = { .options = options };
    enum format format = output_format(options);
    sheet_list sheets = { 0 };
    struct visits visits;

    if (settings->open && repeats)
        return fail_usage(error, "--open lists descriptors once; leave out -d, -n and -t");
    options->all = true;

    bool good =
        name_target(options, 0, &watch.target, error) &&
        (settings->open ? descriptors_list(&watch.target, &sheets, &visits, error)
                        : (watch.survey = survey_take(&watch.target, &visits, error)) != NULL) &&
        (watch.stream = output_open(options, error));
    if (good && visits.denied)
        say_warning(options, VISITS_DENIED, visits.denied);
    if (good && watch.survey && !repeats)
        add_survey(&sheets, watch.survey, NULL, format == FORMAT_TEXT);
    if (good && repeats)
        good = print_intervals(&watch, error);
    else if (good)
        sheets_print(watch.stream, format, &sheets, settings->open);
    sheets_free(&sheets);
    printer_free(watch.printer);
    survey_free(watch.survey);
    target_free(&watch.target);
    return output_close(options, watch.stream, good, error);
}

inspection_work inspect_files;

bool inspect_files(struct inspection *inspection, struct target *target, struct error *error)
{
    for (int64_t due = 0; inspection_wait(inspection, NULL, 0, due);) {
        int64_t start = clock_read(CLOCK_MONOTONIC);
        struct insight insight = { 0 };
        struct visits visits;
        struct survey *survey = descriptors_list(target, &insight.sheets, &visits, error)
                                    ? survey_take(target, &visits, error)
                                    : NULL;

        if (!survey) {
            insight_free(&insight);
            return false;
        }
        add_survey(&insight.sheets, survey, NULL, true);
        survey_free(survey);
        if (visits.denied)
            sheets_add_note(&insight.sheets, VISITS_DENIED, visits.denied);
        inspection_publish(inspection, &insight);
        due = inspection_next_look(start);
    }
    return true;
}

static const struct option_spec files_options[] = {
    { 0, "open", NULL, "Rank processes by open descriptors, and list what each leads to",
      option_flag, offsetof(struct files_settings, open) },
    { 0 },
};

const struct command files_command = {
    .name = "files",
    .synopsis = "",
    .summary = "Show how much of each open or mapped file is in the page cache",
    .examples = "hptop files -G postgres\twhat a container has in the page cache\n"
                "hptop files --comm postgres -d 5 -n 3\tbytes loaded and evicted in each interval\n"
                "hptop files --open\twho holds the most descriptors, and on what",
    .shared = TARGET_OPTIONS OUTPUT_OPTIONS "all,delay,count,time",
    .options = files_options,
    .settings_size = sizeof(struct files_settings),
    .run = run_files,
};
