/*
 * generate COMMAND <TEMPLATE: writes a manual page. The name, synopsis, options and examples come
 * from the command's own tables, and the prose from the template. In that, a line ".HPTOP WHAT"
 * stands for the commands, keys or columns.
 */
#include <err.h>
#include <string.h>

#include "base/text.h"
#include "cli/collection.h"
#include "config.h"
#include "query/catalog.h"
#include "ui/actions.h"

static void print_escaped(const char *text)
{
    if (*text == '.')
        fputs("\\&", stdout);
    for (; *text; text++) {
        if (strchr("\\-'", *text))
            fputs(*text == '\\' ? "\\e" : *text == '-' ? "\\-" : "\\(aq", stdout);
        else
            putchar(*text);
    }
}

/* Short lines, as mandoc asks. */
static void print_paragraph(const char *text)
{
    enum { LONGEST_LINE = 64 };

    while (*text) {
        const char *space = strlen(text) > LONGEST_LINE ? memrchr(text, ' ', LONGEST_LINE) : NULL;
        char *line = copy_bytes(text, space ? (size_t)(space - text) : strlen(text));

        print_escaped(line);
        putchar('\n');
        text += strlen(line) + (space != NULL);
        free(line);
    }
}

static void print_term(const char *bold, const char *rest)
{
    fputs(".TP\n\\fB", stdout);
    print_escaped(bold);
    fputs(*rest ? "\\fR \\fI" : "", stdout);
    print_escaped(rest);
    puts("\\fR");
}

static void print_options(const struct command *command)
{
    option_list specs = options_of(command);

    puts(".SH OPTIONS");
    ARRAY_EACH(entry, &specs) {
        const struct option_spec *spec = *entry;
        char *term = spec->letter ? format_text("-%c, --%s", spec->letter, spec->name)
                                  : format_text("--%s", spec->name);

        print_term(term, spec->argument ? spec->argument : "");
        print_paragraph(spec->help);
        free(term);
    }
    ARRAY_FREE(&specs);
}

static void print_commands(void)
{
    for (size_t i = 1; commands[i]; i++) {
        printf(".TP\n.BR hptop\\-%s (1)\n", commands[i]->name);
        print_paragraph(commands[i]->summary);
    }
}

static void print_keys(void)
{
    for (const struct action *action = actions; action->run; action++) {
        if (action->label) {
            print_term(action->label, "");
            print_paragraph(action->help);
        }
    }
}

static void print_columns(void)
{
    struct schema schema = { 0 };

    collection_describe(&schema);
    /* Processes have the columns of threads. */
    for (int i = VIEW_THREADS; i < VIEW_COUNT; i++) {
        struct catalog *catalog = catalog_create(views[i].entity);

        catalog_update(catalog, &schema);
        printf(".SS %s%s\n", i == VIEW_THREADS ? "procs and " : "", views[i].name);
        for (size_t column = 0; column < catalog_names(catalog).count; column++) {
            const struct metric *metric = catalog_metric(catalog, (int)column);

            if (!(metric->flags & HIDDEN)) {
                print_term(metric->name, metric_unit_name(metric));
                print_paragraph(metric->help);
            }
        }
        catalog_free(catalog);
    }
    schema_free(&schema);
}

static void print_head(const struct command *command)
{
    const char *dash = *command->name ? "\\-" : "";
    char *title = metric_title(&(struct metric){ .name = command->name });

    printf(".TH HPTOP%s%s 1 %s \"%s\" \"User Commands\"\n", *dash ? "-" : "", title, RELEASE_DATE,
           PACKAGE_STRING);
    printf(".SH NAME\nhptop%s%s \\-\n", dash, command->name);
    print_paragraph(command->summary);
    printf(".SH SYNOPSIS\n.B hptop%s%s\n.RI [ options ]\n", *dash ? " " : "", command->name);
    print_paragraph(command->synopsis);
    free(title);
}

static void print_examples(const struct command *command)
{
    struct words lines = { 0 };

    puts(".SH EXAMPLES");
    words_split(&lines, command->examples, '\n');
    ARRAY_EACH(line, &lines) {
        char *meaning = *line;

        print_term(strsep(&meaning, "\t"), "");
        print_paragraph(meaning ? meaning : "");
    }
    words_free(&lines);
}

/* The options follow the first section, and the examples come before any SEE ALSO. */
static void print_body(const struct command *command)
{
    char *line = NULL;
    size_t size = 0;
    int sections = 0;
    bool has_references = false;

    while (getline(&line, &size, stdin) > 0) {
        if (text_starts_with(line, ".SH") && ++sections == 2)
            print_options(command);
        if (text_starts_with(line, ".SH") && strstr(line, "SEE ALSO")) {
            print_examples(command);
            has_references = true;
        }
        if (strcmp(line, ".HPTOP commands\n") == 0)
            print_commands();
        else if (strcmp(line, ".HPTOP keys\n") == 0)
            print_keys();
        else if (strcmp(line, ".HPTOP columns\n") == 0)
            print_columns();
        else
            fputs(line, stdout);
    }
    free(line);
    if (sections < 2)
        print_options(command);
    if (!has_references) {
        print_examples(command);
        puts(".SH SEE ALSO\n.BR hptop (1)");
    }
}

int main(int argc, char **argv)
{
    for (size_t i = 0; argc == 2 && commands[i]; i++) {
        if (strcmp(commands[i]->name, argv[1]) == 0) {
            print_head(commands[i]);
            print_body(commands[i]);
            return fflush(stdout) != 0;
        }
    }
    errx(2, "usage: generate COMMAND <TEMPLATE");
}
