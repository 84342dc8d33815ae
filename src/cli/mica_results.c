#include "cli/mica_results.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analysis/mica/analyser.h"
#include "analysis/mica/explain.h"
#include "analysis/mica/figures.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/map.h"
#include "cli/output.h"
#include "export/sheets.h"
#include "model/format.h"

struct process {
    pid_t pid;
    char comm[LONGEST_COMM];
    int64_t interval;
    struct analyser *analyser;
};

struct mica_results {
    const struct options *options;
    const struct mica_settings *settings;
    enum format format;
    FILE *stream;
    bool has_header;
    struct map processes;
    sheet_list rows; /* one sheet, of the rows not yet printed */
    struct mica_counts sum;
};

static const struct metric labels[] = {
    { .name = "container", .unit = WORDS },
    { .name = "process", .unit = WORDS },
};

static const struct metric places[] = {
    { .name = "pid", .unit = IDENTIFIER },
    { .name = "interval", .unit = IDENTIFIER },
};

/* What JSON has and the fixed CSV header lacks. */
static const struct metric extras[] = {
    { .name = "sampled", .unit = BOOLEAN }, { .name = "itypes_avx_cnt" }, { .name = "branch_cnt" },
    { .name = "branch_taken_cnt" },         { .name = "incomplete_cnt" },
};

static void start_rows(struct mica_results *results)
{
    bool text = results->format == FORMAT_TEXT;

    sheets_free(&results->rows);

    struct sheet *sheet = sheets_add(&results->rows, "processes", "", labels + text, 2 - text);
    if (results->format != FORMAT_CSV)
        sheet_add_columns(sheet, places, text && !results->settings->every ? 1 : 2);
    if (results->format == FORMAT_JSON)
        sheet_add_columns(sheet, extras, COUNT_OF(extras));
    (text ? explain_add_columns : figures_add_columns)(sheet);
}

static void put_extras(struct sheet *sheet, const struct mica_settings *settings,
                       const struct mica_counts *counts)
{
    const uint64_t parts[] = { counts->groups[GROUP_AVX], counts->branches, counts->taken,
                               counts->incomplete };

    sheet_put_number(sheet, !settings->exact);
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        sheet_put(sheet, value_ratio((double)parts[i],
                                     settings->normalize ? (double)counts->instructions : 1));
}

static void end_interval(struct mica_results *results, struct process *process)
{
    const struct mica_counts *counts = analyser_counts(process->analyser);
    const struct mica_settings *settings = results->settings;
    const char *container = settings->enter ? settings->enter : results->options->cgroup;
    struct sheet *sheet = results->rows.items[0];

    if (!counts->instructions)
        return;
    if (results->format != FORMAT_TEXT)
        sheet_put_text(sheet, settings->name ? settings->name : container);
    sheet_put_text(sheet, process->comm);
    if (results->format != FORMAT_CSV)
        sheet_put_number(sheet, process->pid);
    if (results->format != FORMAT_CSV && settings->every)
        sheet_put_number(sheet, (double)++process->interval);
    else if (results->format == FORMAT_JSON)
        sheet_put(sheet, value_unknown(NOT_APPLICABLE));
    if (results->format == FORMAT_JSON)
        put_extras(sheet, settings, counts);
    if (results->format == FORMAT_TEXT)
        explain_put(sheet, counts);
    else
        figures_put(sheet, counts, settings->normalize);
    mica_counts_add(&results->sum, counts);
    analyser_next_interval(process->analyser);
}

static void end_process(struct mica_results *results, struct process *process)
{
    end_interval(results, process);
    map_remove(&results->processes, KEY(process->pid, 0));
    analyser_free(process->analyser);
    free(process);
}

static void end_processes(struct mica_results *results)
{
    pid_list left = { 0 };

    MAP_EACH(entry, &results->processes)
        ARRAY_PUSH(&left, (pid_t)entry->key.id);
    pids_sort(&left);
    ARRAY_EACH(pid, &left)
        end_process(results, map_get(&results->processes, KEY(*pid, 0)));
    ARRAY_FREE(&left);
}

/* The caller frees the text, which in CSV starts with the header. */
static char *render_rows(const struct mica_results *results)
{
    char *text = NULL;
    size_t length;
    FILE *stream = open_memstream(&text, &length);

    if (stream) {
        sheets_print(stream, results->format, &results->rows, false);
        fclose(stream);
    }
    return text ? text : copy_text("");
}

/* One write, so that the rows of runs that append side by side stay whole. */
static bool write_rows(struct mica_results *results, struct error *error)
{
    char *text = render_rows(results);
    const char *rows = results->has_header ? text + strcspn(text, "\n") + (*text != 0) : text;
    int result = file_write_all(fileno(results->stream), rows, strlen(rows));

    free(text);
    results->has_header = results->format == FORMAT_CSV;
    start_rows(results);
    return result == 0 ||
           fail_system(error, -result, "cannot write %s",
                       results->stream == stdout ? "to standard output" : results->options->output);
}

/* Gives an empty file its header, and checks that of any other. */
static bool settle_header(struct mica_results *results, int file, struct error *error)
{
    char *header = render_rows(results), last = '\n';
    size_t length = strcspn(header, "\r\n");
    struct buffer start = { 0 };
    struct stat status;

    if (fstat(file, &status) == 0 && S_ISREG(status.st_mode) && status.st_size > 0) {
        file_read_from_start(file, length + 1, false, &start);
        results->has_header = true;
    }

    const char *found = buffer_text(&start);
    bool same = strcspn(found, "\r\n") == length && strncmp(found, header, length) == 0;
    free(header);
    buffer_free(&start);
    if (!results->has_header)
        return write_rows(results, error);
    if (!same)
        return fail(error, "%s has another header than mica's; name a new file",
                    results->options->output);
    if (pread(file, &last, 1, status.st_size - 1) == 1 && last != '\n')
        file_write_all(file, "\r\n", 2);
    return true;
}

/* Keeps runs that start together from each writing a header. Any reader could hold it for ever. */
static void lock_briefly(int file)
{
    int64_t end = clock_read(CLOCK_MONOTONIC) + SECOND;
    struct timespec pause = clock_timespec(10 * MILLISECOND);

    while (flock(file, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK &&
           clock_read(CLOCK_MONOTONIC) < end)
        nanosleep(&pause, NULL);
}

static bool open_for_appending(struct mica_results *results, struct error *error)
{
    int file = file_create(results->options->output, O_RDWR | O_APPEND, error);

    if (file < 0)
        return false;
    results->stream = fdopen(file, "a");
    if (!results->stream) {
        fail_system(error, errno, "cannot write %s", results->options->output);
        close(file);
        return false;
    }
    lock_briefly(file);

    bool good = settle_header(results, file, error);
    flock(file, LOCK_UN);
    return good;
}

struct mica_results *mica_results_open(const struct options *options,
                                       const struct mica_settings *settings, struct error *error)
{
    struct mica_results *results = NEW(struct mica_results);

    *results = (struct mica_results){ options, settings, .format = output_format(options) };
    start_rows(results);
    if (results->format == FORMAT_CSV && output_is_file(options)
            ? open_for_appending(results, error)
            : (results->stream = output_open(options, error)) != NULL)
        return results;
    mica_results_close(results, false, error);
    return NULL;
}

static void take_event(struct mica_results *results, const struct step_event *event)
{
    struct process *process = map_get(&results->processes, KEY(event->pid, 0));

    if (!process && event->kind != STEP_NAME && event->kind != STEP_INSTRUCTION)
        return;
    if (!process) {
        process = map_put(&results->processes, KEY(event->pid, 0))->pointer = NEW(struct process);
        *process = (struct process){ .pid = event->pid, .analyser = analyser_create() };
    }
    switch (event->kind) {
    case STEP_INSTRUCTION:
        analyser_add(process->analyser, event->tid, &event->instruction);
        if ((int64_t)analyser_counts(process->analyser)->instructions == results->settings->every)
            end_interval(results, process);
        break;
    case STEP_NAME:
        memcpy(process->comm, event->comm, sizeof process->comm);
        break;
    case STEP_END_BURST:
        analyser_end_burst(process->analyser, event->tid);
        break;
    case STEP_END_THREAD:
        analyser_end_thread(process->analyser, event->tid);
        break;
    case STEP_END_PROCESS:
        end_process(results, process);
        break;
    }
}

bool mica_results_take(struct mica_results *results, const struct step_event *events, size_t count,
                       struct error *error)
{
    for (size_t i = 0; i < count; i++)
        take_event(results, &events[i]);
    return results->format == FORMAT_TEXT || !sheet_rows(results->rows.items[0]) ||
           write_rows(results, error);
}

static void print_report(struct mica_results *results, const struct step_totals *totals)
{
    struct brief count = brief((double)results->sum.instructions, NUMBER);
    struct brief time = brief(clock_seconds(totals->elapsed), SECONDS);
    char *title =
        results->settings->exact
            ? format_text("Exact: %s instructions in %s", count.text, time.text)
            : format_text("Sampled: %s instructions in %lld bursts, which held the target for "
                          "%.1f%% of %s. Shares are estimates.",
                          count.text, (long long)totals->bursts,
                          100 * (double)totals->held / (double)totals->elapsed, time.text);

    replace_text(&results->rows.items[0]->title, title);
    free(title);
    if (!results->settings->every)
        explain_counts(&results->rows, &results->sum, !results->settings->exact);
    sheets_print(results->stream, FORMAT_TEXT, &results->rows, false);
}

bool mica_results_finish(struct mica_results *results, const struct step_totals *totals,
                         struct error *error)
{
    static const char *const obstacles[OBSTACLE_COUNT] = {
        [OBSTACLE_REFUSED] = "they belong to another user, or have a tracer already",
        [OBSTACLE_32_BIT] = "they run 32-bit code",
        [OBSTACLE_IGNORES_TRAP] = "they ignore SIGTRAP, which stepping would undo",
    };
    const char *why = results->settings->exact ? "the command did not start"
                                               : "no thread was found running; sample for "
                                                 "longer, or use --exact for a short command";

    end_processes(results);
    for (int i = 0; i < OBSTACLE_COUNT; i++) {
        if (totals->obstacles[i] && results->sum.instructions)
            say_warning(results->options, "some threads were left out: %s", obstacles[i]);
        why = totals->obstacles[i] ? obstacles[i] : why;
    }
    if (!results->sum.instructions)
        return fail(error, "no thread was stepped: %s", why);
    if (results->sum.incomplete)
        say_warning(results->options,
                    "%llu instructions were gathers, scatters or unknown; their addresses are "
                    "left out",
                    (unsigned long long)results->sum.incomplete);
    if (results->format != FORMAT_TEXT)
        return write_rows(results, error);
    print_report(results, totals);
    return true;
}

bool mica_results_close(struct mica_results *results, bool good, struct error *error)
{
    if (!results)
        return false;
    end_processes(results);
    good = output_close(results->options, results->stream, good, error);
    map_free(&results->processes);
    sheets_free(&results->rows);
    free(results);
    return good;
}
