/* Picks the command, parses its options, runs it, and turns the outcome into an exit status. */
#include <errno.h>
#include <locale.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "cli/help.h"
#include "cli/output.h"
#include "config.h"

enum { EXIT_USAGE = 2 };

static const struct command *find_command(const char *name, struct error *error)
{
    struct nearest nearest = { .typed = name };

    for (size_t i = 1; commands[i]; i++) {
        if (strcmp(commands[i]->name, name) == 0)
            return commands[i];
        nearest_offer(&nearest, commands[i]->name);
    }
    fail_unknown(error, "command", &nearest, "see 'hptop --help'");
    return NULL;
}

static bool run_command(const struct command *command, char **words, struct options *options,
                        struct error *error)
{
    void *settings = allocate(1, MAX(command->settings_size, 1));
    bool good = options_parse(command, words, options, settings, error);

    if (good && options->help)
        help_print(stdout, command);
    else if (good)
        good = output_check_log(options, error) && command->run(options, settings, error);
    if (command->free_settings)
        command->free_settings(settings);
    free(settings);
    return good;
}

static bool dispatch(char **words, struct options *options, struct error *error)
{
    const struct command *command = commands[0];

    if (*words && (strcmp(*words, "--version") == 0 || strcmp(*words, "-V") == 0)) {
        puts(PACKAGE_STRING);
        return true;
    }
    if (*words && strcmp(*words, "help") == 0) {
        options->help = true;
        words++;
    }
    if (*words && **words != '-')
        command = find_command(*words++, error);
    return command && run_command(command, words, options, error);
}

int main(int argc, char **argv)
{
    struct options options = { 0 };
    struct error error = { 0 };

    /* Only the character set: numbers are the same in every locale. */
    setlocale(LC_CTYPE, "");
    /* A write that fails must return, so that tracers and recordings are closed properly. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    getrlimit(RLIMIT_NOFILE, &options.descriptor_limit);

    bool good = dispatch(argv + (argc > 0), &options, &error) &&
                output_check(&(struct options){ 0 }, stdout, &error);
    options_free(&options);
    /* A reader such as head(1) that has seen enough is no failure. */
    if (good || error.number == EPIPE)
        return options.status;
    say_error(&error);
    return options.status ? options.status : error.usage ? EXIT_USAGE : EXIT_FAILURE;
}
