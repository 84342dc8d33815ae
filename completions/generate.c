/*
 * generate bash|zsh|fish <TEMPLATE: writes a shell's completions. A line "# HPTOP tables" in the
 * template stands for the commands and options, which come from the program's own tables.
 *
 * What an option takes is given to the template as a kind, such as "file" or "column", or as "word"
 * followed by the words. A leading "list" means that commas join several.
 */
#include <err.h>
#include <string.h>

#include "base/text.h"
#include "cli/options.h"
#include "collectors/collector.h"
#include "query/view.h"

#define LOWER_CASE "abcdefghijklmnopqrstuvwxyz"

/* By an option's long name, or else by the name of its argument. */
static const struct {
    const char *key, *kind;
} kinds[] = {
    { "cgroup", "cgroup" },
    { "columns", "list column" },
    { "comm", "comm" },
    { "events", "list event" },
    { "filter-pids", "list pid" },
    { "pid", "list pid" },
    { "user", "user" },
    { "COLUMN", "column" },
    { "CONTAINER", "container" },
    { "DIR", "folder" },
    { "FILE", "file" },
    { "PATH", "file" },
    { "PROGRAM", "file" },
};

/* The words of a help text that begins like "a (default), b or c". */
static void add_choices(struct buffer *kind, const char *help)
{
    struct buffer choices = { 0 };

    for (bool last = false;;) {
        size_t length = strspn(help, LOWER_CASE);

        if (length)
            buffer_printf(&choices, " %.*s", (int)length, help);
        if (last) {
            buffer_printf(kind, "word%s", buffer_text(&choices));
            break;
        }
        help += length;
        if (text_starts_with(help, " ("))
            help += strcspn(help, ")") + (strchr(help, ')') != NULL);

        bool comma = *help == ',';
        help += comma;
        last = text_starts_with(help, " or ");
        if (!last && !(comma && *help == ' '))
            break;
        help += strlen(last ? " or " : " ");
    }
    buffer_free(&choices);
}

static void add_kind(struct buffer *kind, const struct command *command,
                     const struct option_spec *spec)
{
    if (strspn(spec->argument, LOWER_CASE) == strlen(spec->argument)) {
        buffer_printf(kind, "word %s", spec->argument);
    } else if (strcmp(spec->name, "view") == 0) {
        bool on_screen = !*command->name || strcmp(command->name, "replay") == 0;

        buffer_add_text(kind, "word");
        for (int i = 0; i < (on_screen ? VIEW_HOST : VIEW_COUNT); i++)
            buffer_printf(kind, " %s", views[i].name);
    } else if (strcmp(spec->name, "with") == 0 || strcmp(spec->name, "without") == 0) {
        buffer_add_text(kind, "list word");
        for (size_t i = 0; collectors[i]; i++)
            buffer_printf(kind, " %s", collectors[i]->name);
    } else if (strcmp(spec->name, "events") != 0 || strstr(spec->help, "perf events")) {
        for (size_t i = 0; i < COUNT_OF(kinds) && !kind->length; i++)
            if (strcmp(kinds[i].key, spec->name) == 0 || strcmp(kinds[i].key, spec->argument) == 0)
                buffer_add_text(kind, kinds[i].kind);
        if (!kind->length)
            add_choices(kind, spec->help);
    }
}

/* NULL for a flag. The caller frees it. */
static char *kind_of_option(const struct command *command, const struct option_spec *spec)
{
    struct buffer kind = { 0 };

    if (!spec->argument)
        return NULL;
    add_kind(&kind, command, spec);
    if (!kind.length)
        buffer_add_text(&kind, "text");
    return kind.data;
}

/* Of the first argument, from a synopsis such as "PATH" or "start|mark TEXT|flush [PID...]". */
static char *kind_of_argument(const struct command *command)
{
    struct buffer kind = { 0 };
    struct words choices = { 0 };

    if (!command->most_arguments)
        return copy_text("text");
    if (!strspn(command->synopsis, LOWER_CASE))
        return copy_text("file");
    buffer_add_text(&kind, "word");
    words_split(&choices, command->synopsis, '|');
    ARRAY_EACH(choice, &choices)
        buffer_printf(&kind, " %.*s", (int)strspn(*choice, LOWER_CASE), *choice);
    words_free(&choices);
    return kind.data;
}

/* For use within single quotes. Each of `special` gets a backslash. */
static void print_escaped(const char *text, const char *special)
{
    for (; *text; text++) {
        if (*text == '\'')
            fputs("'\\''", stdout);
        else
            printf("%s%c", strchr(special, *text) ? "\\" : "", *text);
    }
}

static void bash_command(const struct command *command, const char *kind)
{
    printf("    '%s')\n        argument='%s' runs_command=%s\n", command->name, kind,
           command->runs_command ? "yes" : "");
    if (*command->name)
        return;
    fputs("        argument='word", stdout);
    for (size_t i = 1; commands[i]; i++)
        printf(" %s", commands[i]->name);
    puts(" help'");
}

static void bash_option(const struct command *command UNUSED, const struct option_spec *spec,
                        const char *kind)
{
    printf("        kinds[--%s]='%s'", spec->name, kind ? kind : "");
    if (spec->letter)
        printf(" kinds[-%c]=${kinds[--%s]}", spec->letter, spec->name);
    putchar('\n');
}

static void zsh_command(const struct command *command, const char *kind)
{
    printf("    '%s')\n        runs_command=%s\n", command->name,
           command->runs_command ? "yes" : "");
    if (command->most_arguments)
        printf("        specs+=('1:argument: _hptop_values %s')\n", kind);
    if (command->most_arguments > 1)
        puts("        specs+=('*:argument: ')");
    for (size_t i = 1; !*command->name && commands[i]; i++) {
        printf("        subcommands+=('%s:", commands[i]->name);
        print_escaped(commands[i]->summary, "");
        puts("')");
    }
}

static void zsh_option(const struct command *command UNUSED, const struct option_spec *spec,
                       const char *kind)
{
    fputs("        specs+=('*'", stdout);
    if (spec->letter)
        printf("{-%c%s,--%s%s}'[", spec->letter, kind ? "+" : "", spec->name, kind ? "=" : "");
    else
        printf("--%s%s'[", spec->name, kind ? "=" : "");
    print_escaped(spec->help, "[]\\");
    putchar(']');
    if (kind) {
        putchar(':');
        print_escaped(spec->argument, ":\\");
        printf(": _hptop_values %s", kind);
    }
    puts("')");
}

static void fish_command(const struct command *command, const char *kind)
{
    const char *name = command->name;

    if (*name) {
        printf("\ncomplete -c hptop -n __hptop_wants_command -a %s -d '", name);
        print_escaped(command->summary, "\\");
        puts("'");
    }
    if (command->most_arguments)
        printf("complete -c hptop -n '__hptop_in %s' -a '(__hptop_argument %s)'\n", name, kind);
    if (command->runs_command)
        printf("complete -c hptop -n '__hptop_runs %s' -a '(__hptop_command_line)'\n", name);
}

static void fish_option(const struct command *command, const struct option_spec *spec,
                        const char *kind)
{
    printf("complete -c hptop -n '__hptop_in %s' -l %s", command->name, spec->name);
    if (spec->letter)
        printf(" -s %c", spec->letter);
    if (kind && strcmp(kind, "file") == 0)
        fputs(" -r -F", stdout);
    else if (kind)
        printf(" -x -a '(__hptop_values %s)'", kind);
    fputs(" -d '", stdout);
    print_escaped(spec->help, "\\");
    puts("'");
}

static const struct shell {
    const char *name;
    void (*print_command)(const struct command *command, const char *kind);
    void (*print_option)(const struct command *command, const struct option_spec *spec,
                         const char *kind);
    const char *after_command;
} shells[] = {
    { "bash", bash_command, bash_option, "        ;;\n" },
    { "zsh", zsh_command, zsh_option, "        ;;\n" },
    { "fish", fish_command, fish_option, "" },
};

static void print_command(const struct shell *shell, const struct command *command)
{
    static const struct option_spec version = { .letter = 'V',
                                                .name = "version",
                                                .help = "show the version" };
    option_list specs = options_of(command);
    char *kind = kind_of_argument(command);

    shell->print_command(command, kind);
    free(kind);
    if (!*command->name)
        ARRAY_PUSH(&specs, &version);
    ARRAY_EACH(spec, &specs) {
        kind = kind_of_option(command, *spec);
        shell->print_option(command, *spec, kind);
        free(kind);
    }
    fputs(shell->after_command, stdout);
    ARRAY_FREE(&specs);
}

static void print_template(const struct shell *shell)
{
    char *line = NULL;
    size_t size = 0;

    while (getline(&line, &size, stdin) > 0) {
        if (!text_ends_with(line, "# HPTOP tables\n"))
            fputs(line, stdout);
        else
            for (size_t i = 0; commands[i]; i++)
                print_command(shell, commands[i]);
    }
    free(line);
}

int main(int argc, char **argv)
{
    for (size_t i = 0; argc == 2 && i < COUNT_OF(shells); i++) {
        if (strcmp(shells[i].name, argv[1]) == 0) {
            print_template(&shells[i]);
            return fflush(stdout) != 0;
        }
    }
    errx(2, "usage: generate bash|zsh|fish <TEMPLATE");
}
