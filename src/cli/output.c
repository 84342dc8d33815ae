#include "cli/output.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"

static void write_line(int descriptor, const char *prefix, const char *text)
{
    struct buffer line = { 0 };

    buffer_printf(&line, "%s%shptop: ", isatty(descriptor) ? "\r\033[K" : "", prefix);
    text_sanitize(&line, text);
    buffer_add_byte(&line, '\n');
    file_write_all(descriptor, line.data, line.length);
    buffer_free(&line);
}

void say_error(const struct error *error)
{
    write_line(STDERR_FILENO, "", error->message);
}

/* The log is opened for each line, so that it can be rotated under a recorder that runs for years.
 */
PRINTF(2, 0) static void say(const struct options *options, const char *format, va_list arguments)
{
    struct buffer text = { 0 }, time = { 0 };
    struct error ignored;
    int log = options->log ? file_create(options->log, O_WRONLY | O_APPEND, &ignored) : -1;

    buffer_vprintf(&text, format, arguments);
    if (log >= 0) {
        clock_format_utc(&time, clock_read(CLOCK_REALTIME));
        buffer_add_byte(&time, ' ');
    }
    write_line(log >= 0 ? log : STDERR_FILENO, buffer_text(&time), buffer_text(&text));
    if (log >= 0)
        close(log);
    buffer_free(&text);
    buffer_free(&time);
}

void say_warning(const struct options *options, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    say(options, format, arguments);
    va_end(arguments);
}

void say_detail(const struct options *options, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    if (options->verbose)
        say(options, format, arguments);
    va_end(arguments);
}

static bool progress_shown;

void say_progress(const char *format, ...)
{
    struct buffer text = { 0 }, line = { 0 };
    struct winsize size;
    va_list arguments;

    if (ioctl(STDERR_FILENO, TIOCGWINSZ, &size) != 0)
        return;
    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    buffer_add_byte(&line, '\r');
    text_display(&line, buffer_text(&text), (size.ws_col ? size.ws_col : 80) - 1);
    buffer_add_text(&line, "\033[K");
    file_write_all(STDERR_FILENO, line.data, line.length);
    progress_shown = text.length > 0;
    buffer_free(&text);
    buffer_free(&line);
}

/* Without progress to remove, the line is someone else's: a command's, or a reader's of our pipe.
 */
void say_progress_done(void)
{
    if (progress_shown)
        say_progress("%s", "");
}

bool output_is_file(const struct options *options)
{
    return options->output && strcmp(options->output, "-") != 0;
}

FILE *output_open(const struct options *options, struct error *error)
{
    if (!output_is_file(options))
        return stdout;

    int descriptor = file_create(options->output, O_WRONLY | O_TRUNC, error);
    FILE *stream = descriptor < 0 ? NULL : fdopen(descriptor, "w");
    if (descriptor >= 0 && !stream) {
        fail_system(error, errno, "cannot write %s", options->output);
        close(descriptor);
    }
    return stream;
}

enum format output_format(const struct options *options)
{
    if (options->format_given || !options->output)
        return options->format;
    if (text_ends_with(options->output, ".json") || text_ends_with(options->output, ".jsonl"))
        return FORMAT_JSON;
    return text_ends_with(options->output, ".csv") ? FORMAT_CSV : FORMAT_TEXT;
}

static bool fail_writing(const struct options *options, struct error *error)
{
    return fail_system(error, errno ? errno : EIO, "cannot write %s",
                       output_is_file(options) ? options->output : "to standard output");
}

bool output_check(const struct options *options, FILE *stream, struct error *error)
{
    return (fflush(stream) == 0 && !ferror(stream)) || fail_writing(options, error);
}

bool output_close(const struct options *options, FILE *stream, bool good, struct error *error)
{
    good = good && stream && output_check(options, stream, error);
    if (stream && stream != stdout && fclose(stream) != 0 && good)
        return fail_writing(options, error);
    return good;
}

static bool same_file(const char *path, const char *other)
{
    struct stat one, two;

    return other && stat(path, &one) == 0 && stat(other, &two) == 0 && S_ISREG(one.st_mode) &&
           one.st_dev == two.st_dev && one.st_ino == two.st_ino;
}

bool output_spares(const struct options *options, const char *recording, struct error *error)
{
    return !same_file(strcmp(recording, "-") == 0 ? "/dev/stdin" : recording, options->output) ||
           fail_usage(error, "-o would overwrite the recording; choose another name");
}

bool output_check_log(const struct options *options, struct error *error)
{
    if (!options->log)
        return true;

    int log = file_create(options->log, O_WRONLY | O_APPEND, error);
    if (log < 0)
        return false;
    close(log);

    bool taken = same_file(options->log, options->output) ||
                 same_file(options->log, options->record) ||
                 (options->arguments.count && same_file(options->log, options->arguments.items[0]));
    return !taken ||
           fail_usage(error, "--log would write into %s; give it a file of its own", options->log);
}
