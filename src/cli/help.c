#include "cli/help.h"

#include <string.h>

enum { HELP_COLUMN = 24, LINE_WIDTH = 80 };

/* Prints a term, and beside it a text wrapped at spaces. */
static void print_entry(FILE *stream, const char *term, const char *text)
{
    int column = fprintf(stream, "  %s", term);

    if (column >= HELP_COLUMN - 1) {
        fputc('\n', stream);
        column = 0;
    }
    while (*text) {
        int length = (int)strcspn(text, " ");

        if (column > HELP_COLUMN && column + length >= LINE_WIDTH) {
            fputc('\n', stream);
            column = 0;
        }
        column += fprintf(stream, "%*s%.*s", MAX(HELP_COLUMN - column, 1), "", length, text);
        text += length + (text[length] == ' ');
    }
    fputc('\n', stream);
}

static void print_options(FILE *stream, const struct command *command)
{
    option_list specs = options_of(command);

    fputs("\nOptions:\n", stream);
    ARRAY_EACH(entry, &specs) {
        const struct option_spec *spec = *entry;
        char letter[] = { '-', spec->letter, ',', '\0' };
        char *term = format_text("%3s --%s%s%s", spec->letter ? letter : "", spec->name,
                                 spec->argument ? " " : "", spec->argument ? spec->argument : "");

        print_entry(stream, term, spec->help);
        free(term);
    }
    ARRAY_FREE(&specs);
}

static void print_examples(FILE *stream, const char *examples)
{
    struct words lines = { 0 };

    fputs("\nExamples:\n", stream);
    words_split(&lines, examples, '\n');
    ARRAY_EACH(line, &lines) {
        char *meaning = *line;
        const char *typed = strsep(&meaning, "\t");

        print_entry(stream, typed, meaning ? meaning : "");
    }
    words_free(&lines);
}

void help_print(FILE *stream, const struct command *command)
{
    bool main_help = command == commands[0];

    fprintf(stream, "Usage: hptop %s%s[OPTIONS]%s%s\n", command->name, main_help ? "" : " ",
            *command->synopsis ? " " : "", command->synopsis);
    if (main_help)
        fputs("       hptop COMMAND [OPTIONS]\n", stream);
    fprintf(stream, "\n%s.\n", command->summary);
    if (main_help) {
        fputs("\nCommands, each with its own --help:\n", stream);
        for (size_t i = 1; commands[i]; i++)
            print_entry(stream, commands[i]->name, commands[i]->summary);
    }
    print_options(stream, command);
    if (main_help)
        print_entry(stream, "-V, --version", "show the version");
    print_examples(stream, command->examples);
    fputs("\nSee hptop(1) for more.\n", stream);
}
