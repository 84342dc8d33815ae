/*
 * The one option parser. An option is a table row; help, the manual and completions come from the
 * same rows. Long names must be spelt out, so that a new option never breaks an abbreviation.
 */
#pragma once

#include <sys/resource.h>

#include "base/buffer.h"
#include "base/moment.h"
#include "base/words.h"
#include "export/printer.h"
#include "query/scope.h"

/* Stores `text`, which is NULL for a flag and otherwise lasts as long as the program. */
typedef bool option_parser(void *field, const char *text, struct error *error);

struct option_spec {
    char letter; /* or 0 */
    const char *name;
    const char *argument; /* such as "TIME"; NULL for a flag */
    const char *help;
    option_parser *parse;
    size_t offset; /* of the field; 0 hands parse() the whole struct */
};

option_parser option_flag;     /* bool */
option_parser option_text;     /* const char * */
option_parser option_count;    /* int64_t, at least 1 */
option_parser option_duration; /* int64_t, above 0 */
option_parser option_size;     /* int64_t, above 0 */
option_parser option_words;    /* struct words; adds to it */
option_parser option_pids;     /* pid_list; adds to it */

/* For the parser of an option whose size has limits, which its error then states. */
bool parse_size_between(const char *text, int64_t least, int64_t most, int64_t *size,
                        struct error *error);

/* The options that mean the same wherever they apply. Zero or NULL means not given. */
struct options {
    const char *cgroup; /* as typed */
    struct scope scope; /* -p, --tid, --comm, -u */
    bool all;
    int64_t delay, count, time;
    const char *view, *sort, *columns, *filter, *group;
    bool tree;
    struct buffer events; /* every -e, joined by commas */
    struct words with, without;
    enum format format;
    bool format_given;
    const char *output, *log, *snapshots;
    bool verbose, help;
    int64_t history;
    struct moment from, to;
    const char *record, *rules;

    struct words arguments;
    char **command; /* what follows "--"; ends with NULL */

    struct rlimit descriptor_limit; /* as hptop got it, for the command */
    int status;                     /* to exit with, where that is not simply 0, 1 or 2 */
};

/* Lists of shared options, for struct command. */
#define TARGET_OPTIONS "cgroup,pid,tid,comm,user,"
#define VIEW_OPTIONS "view,sort,columns,filter,tree,sum-by,"
#define SAMPLING_OPTIONS "delay,events,with,without,snapshots,"
#define RANGE_OPTIONS "from,to,"
#define OUTPUT_OPTIONS "format,output,"

struct command {
    const char *name;     /* "" for the screen */
    const char *synopsis; /* what follows the name and options */
    const char *summary;  /* one line */
    const char *examples; /* lines of a command, a tab, and what it does */
    const char
        *shared; /* long names from shared_options; --log, --verbose and --help are implied */

    /* Its own options end with an empty row, and fill zeroed settings of this size. */
    const struct option_spec *options;
    size_t settings_size;
    void (*free_settings)(void *settings); /* optional; frees what they point to */

    size_t least_arguments, most_arguments;
    bool runs_command;
    bool (*run)(struct options *options, void *settings, struct error *error);
};

/* These end with NULL and with an empty row. */
extern const struct command *const commands[];
extern const struct option_spec shared_options[];

typedef ARRAY(const struct option_spec *) option_list;

/* The command's own options, then the shared ones that it takes. The caller frees the list. */
option_list options_of(const struct command *command);
/* `words` are what follows the command's name, and end with NULL. */
bool options_parse(const struct command *command, char **words, struct options *options,
                   void *settings, struct error *error);
void options_free(struct options *options);
