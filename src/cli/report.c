/* hptop report: a recording as text, or as one page for an incident ticket. */
#include <string.h>

#include "cli/output.h"
#include "cli/playback.h"
#include "cli/rules.h"
#include "export/charts.h"
#include "export/html.h"
#include "export/sheets.h"

enum { DEFAULT_TOP = 10 };

/* The first three are those of enum format. */
enum { AS_HTML = FORMAT_CSV + 1, AS_SVG };

struct report_settings {
    int64_t top;
    const char *format;
};

static bool choose_format(const struct options *options, const char *given, int *format,
                          struct error *error)
{
    static const char *const names[] = { "text", "json", "csv", "html", "svg", NULL };
    const char *suffix = strrchr(options->output ? options->output : "", '.');

    *format = (int)output_format(options);
    if (suffix && (strcasecmp(suffix, ".html") == 0 || strcasecmp(suffix, ".htm") == 0))
        *format = AS_HTML;
    if (suffix && strcasecmp(suffix, ".svg") == 0)
        *format = AS_SVG;
    return !given || parse_choice(given, names, "format", format, error);
}

static bool read_all(struct playback *playback, struct digest *digest, struct error *error)
{
    const struct frame *frame = playback_next(playback);
    struct judge *judge = NULL;

    if (frame && playback->options->rules &&
        !(judge = rules_load(playback->options, &frame->schema, error)))
        return false;
    for (; frame; frame = playback_next(playback)) {
        digest_add(digest, frame, judge ? judge_afresh(judge, frame) : frame);
        playback_show_progress(playback);
    }
    say_progress_done();
    digest_add_marks(digest, recording_tape(playback->recording), playback->from, playback->to);
    judge_free(judge);
    return true;
}

static void print(FILE *stream, int format, const struct digest *digest, size_t top,
                  const struct words *caveats)
{
    sheet_list sheets = { 0 };
    struct buffer page = { 0 };

    ARRAY_EACH(caveat, caveats)
        sheets_add_note(&sheets, "%s.", *caveat);
    digest_tabulate(digest, top, format == FORMAT_JSON || format == FORMAT_CSV, &sheets);
    if (format == AS_HTML)
        html_write(&page, digest, &sheets);
    else if (format == AS_SVG)
        charts_write(&page, digest);
    else
        sheets_print(stream, format, &sheets, true);
    fputs(buffer_text(&page), stream);
    buffer_free(&page);
    sheets_free(&sheets);
}

static bool run_report(struct options *options, void *own, struct error *error)
{
    const struct report_settings *settings = own;
    const char *path = options->arguments.items[0];
    struct playback playback;
    int format;

    if (!choose_format(options, settings->format, &format, error) ||
        !output_spares(options, path, error))
        return false;

    struct digest *digest = digest_create();
    struct words caveats = { 0 };
    bool good = playback_open(&playback, options, path, error);

    /* Whoever is handed the report has not seen the warnings. */
    if (format == AS_HTML || (format == FORMAT_TEXT && output_is_file(options)))
        playback.caveats = &caveats;
    good = good && read_all(&playback, digest, error);
    good = playback_close(&playback, good, error) &&
           (digest->frames || fail(error, "%s has no whole interval to report on", path));

    FILE *stream = good ? output_open(options, error) : NULL;
    if (stream)
        print(stream, format, digest, settings->top ? settings->top : DEFAULT_TOP, &caveats);
    words_free(&caveats);
    digest_free(digest);
    return output_close(options, stream, good, error);
}

static bool option_top(void *field, const char *text, struct error *error)
{
    return parse_integer(text, 1, MOST_RANKED, field, error);
}

static const struct option_spec own_options[] = {
    { 0, "top", "N", "rows in each table (default 10)", option_top,
      offsetof(struct report_settings, top) },
    { 0, "format", "FORMAT",
      "text, json, csv, html or svg; by default as the name given to -o ends", option_text,
      offsetof(struct report_settings, format) },
    { 0 },
};

const struct command report_command = {
    .name = "report",
    .synopsis = "PATH",
    .summary = "Summarise a recording as text, or as one HTML page",
    .examples = "hptop report night.hptop\tthe findings, and the top threads, cgroups and disks\n"
                "hptop report /var/log/hptop/ --from 03:00 --to 03:30 -o incident.html\ta page for "
                "the ticket",
    .shared = RANGE_OPTIONS "output,rules",
    .options = own_options,
    .settings_size = sizeof(struct report_settings),
    .least_arguments = 1,
    .most_arguments = 1,
    .run = run_report,
};
