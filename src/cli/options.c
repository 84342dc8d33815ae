#include "cli/options.h"

#include <limits.h>
#include <string.h>

#include "base/quantity.h"
#include "model/format.h"

struct parser {
    const struct command *command;
    option_list specs;
    size_t own_count;
    char **next;
    struct options *options;
    void *settings;
    struct error *error;
};

bool option_flag(void *field, const char *text UNUSED, struct error *error UNUSED)
{
    *(bool *)field = true;
    return true;
}

bool option_text(void *field, const char *text, struct error *error UNUSED)
{
    *(const char **)field = text;
    return true;
}

bool option_count(void *field, const char *text, struct error *error)
{
    return parse_integer(text, 1, INT64_C(1000000000000), field, error);
}

bool option_duration(void *field, const char *text, struct error *error)
{
    return parse_duration(text, SECOND, field, error) &&
           (*(int64_t *)field > 0 || fail_usage(error, "the time must be more than 0"));
}

bool option_size(void *field, const char *text, struct error *error)
{
    return parse_size(text, field, error) &&
           (*(int64_t *)field > 0 || fail_usage(error, "the size must be more than 0"));
}

bool parse_size_between(const char *text, int64_t least, int64_t most, int64_t *size,
                        struct error *error)
{
    return parse_size(text, size, error) &&
           ((*size >= least && *size <= most) ||
            fail_usage(error, "the size must be from %s to %s", brief((double)least, BYTES).text,
                       brief((double)most, BYTES).text));
}

bool option_words(void *field, const char *text, struct error *error)
{
    struct words *words = field;
    size_t before = words->count;

    words_split(words, text, ',');
    return words->count > before || fail_usage(error, "the list is empty");
}

bool option_pids(void *field, const char *text, struct error *error)
{
    struct words words = { 0 };
    bool good = option_words(&words, text, error);
    int64_t pid;

    for (size_t i = 0; good && i < words.count; i++)
        if ((good = parse_integer(words.items[i], 1, INT_MAX, &pid, error)))
            ARRAY_PUSH((pid_list *)field, (pid_t)pid);
    words_free(&words);
    return good;
}

option_list options_of(const struct command *command)
{
    option_list list = { 0 };
    struct words shared = { 0 };

    words_split(&shared, command->shared ? command->shared : "", ',');
    words_split(&shared, "log,verbose,help", ',');
    for (const struct option_spec *spec = command->options; spec && spec->name; spec++)
        ARRAY_PUSH(&list, spec);
    for (const struct option_spec *spec = shared_options; spec->name; spec++)
        if (words_find(&shared, spec->name) >= 0)
            ARRAY_PUSH(&list, spec);
    words_free(&shared);
    return list;
}

/* `attached` is the text that follows the option within its own word, or NULL. */
static bool apply(struct parser *parser, size_t index, const char *attached)
{
    const struct option_spec *spec = parser->specs.items[index];
    char *base = index < parser->own_count ? parser->settings : (void *)parser->options;
    const char *text = attached;

    if (!spec->argument && attached)
        return fail_usage(parser->error, "--%s takes no value", spec->name);
    if (spec->argument && !attached) {
        if (!*parser->next)
            return fail_usage(parser->error, "--%s needs a value: %s", spec->name, spec->argument);
        text = *parser->next++;
    }
    return spec->parse(base + spec->offset, text, parser->error) ||
           fail_within(parser->error, "--%s", spec->name);
}

static bool fail_option(const struct parser *parser, const char *dashes,
                        const struct nearest *nearest)
{
    const char *name = parser->command->name;

    if (nearest->best)
        return fail_usage(parser->error, "unknown option '%s%.60s'; did you mean '--%s'?", dashes,
                          nearest->typed, nearest->best);
    return fail_usage(parser->error, "unknown option '%s%.60s'; see 'hptop %s%s--help'", dashes,
                      nearest->typed, name, *name ? " " : "");
}

static bool parse_long(struct parser *parser, const char *word)
{
    const char *equals = strchrnul(word, '=');
    char *name = copy_bytes(word, equals - word);
    struct nearest nearest = { .typed = name };
    size_t index = 0;

    for (; index < parser->specs.count && strcmp(parser->specs.items[index]->name, name) != 0;
         index++)
        nearest_offer(&nearest, parser->specs.items[index]->name);

    bool good = index < parser->specs.count ? apply(parser, index, *equals ? equals + 1 : NULL)
                                            : fail_option(parser, "--", &nearest);
    free(name);
    return good;
}

static bool parse_letters(struct parser *parser, const char *letters)
{
    for (; *letters; letters++) {
        size_t index = 0;

        while (index < parser->specs.count && parser->specs.items[index]->letter != *letters)
            index++;
        if (index == parser->specs.count)
            return fail_option(parser, "-",
                               &(struct nearest){ .typed = (char[]){ *letters, '\0' } });
        if (parser->specs.items[index]->argument)
            return apply(parser, index, letters[1] ? letters + 1 : NULL);
        if (!apply(parser, index, NULL))
            return false;
    }
    return true;
}

static bool parse_rest(struct parser *parser)
{
    if (!parser->command->runs_command) {
        while (*parser->next)
            words_add(&parser->options->arguments, *parser->next++);
        return true;
    }
    parser->options->command = parser->next;
    return *parser->next || fail_usage(parser->error, "a command must follow '--'");
}

static bool parse_words(struct parser *parser)
{
    while (*parser->next) {
        const char *word = *parser->next++;

        if (strcmp(word, "--") == 0)
            return parse_rest(parser);
        if (word[0] != '-' || !word[1])
            words_add(&parser->options->arguments, word);
        else if (!(word[1] == '-' ? parse_long(parser, word + 2) : parse_letters(parser, word + 1)))
            return false;
    }
    return true;
}

static bool check_arguments(const struct command *command, const struct words *arguments,
                            struct error *error)
{
    if (arguments->count > command->most_arguments)
        return fail_usage(
            error, "unexpected argument '%.60s'; %s", arguments->items[command->most_arguments],
            command->runs_command ? "put '--' before a command to run" : "see --help");
    if (arguments->count < command->least_arguments)
        return fail_usage(error, "an argument is missing; usage: hptop %s %s", command->name,
                          command->synopsis);
    return true;
}

bool options_parse(const struct command *command, char **words, struct options *options,
                   void *settings, struct error *error)
{
    struct parser parser = { .command = command,
                             .specs = options_of(command),
                             .next = words,
                             .options = options,
                             .settings = settings,
                             .error = error };

    while (command->options && command->options[parser.own_count].name)
        parser.own_count++;

    bool good = parse_words(&parser);
    ARRAY_FREE(&parser.specs);
    return good && (options->help || check_arguments(command, &options->arguments, error));
}

void options_free(struct options *options)
{
    scope_free(&options->scope);
    buffer_free(&options->events);
    words_free(&options->with);
    words_free(&options->without);
    words_free(&options->arguments);
}
