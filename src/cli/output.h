/* Everything that hptop says: results, warnings and progress. */
#pragma once

#include "cli/options.h"

/* One line, made safe, on standard error or in the file of --log. */
void say_error(const struct error *error);
void say_warning(const struct options *options, const char *format, ...) PRINTF(2, 3);
/* The same, but only with --verbose. */
void say_detail(const struct options *options, const char *format, ...) PRINTF(2, 3);
/* Overwrites one line of standard error, if that is a terminal. */
void say_progress(const char *format, ...) PRINTF(1, 2);
void say_progress_done(void);

/* Whether -o names anything but standard output. */
bool output_is_file(const struct options *options);
/* The file of -o, with mode 0600, or else standard output. NULL on failure. */
FILE *output_open(const struct options *options, struct error *error);
/* Fails if -o names the recording that is being read or written. */
bool output_spares(const struct options *options, const char *recording, struct error *error);
/* As --format says, or else as the name given to -o ends. */
enum format output_format(const struct options *options);
/* False if anything could not be written. Cheap enough for every interval. */
bool output_check(const struct options *options, FILE *stream, struct error *error);
/* Takes the outcome so far, and leaves an earlier error alone. `stream` may be NULL. */
bool output_close(const struct options *options, FILE *stream, bool good, struct error *error);
/* Fails unless --log can be written, and is neither the output nor a recording. */
bool output_check_log(const struct options *options, struct error *error);
