/* A command's name and its words, one on each line. The command is not run. */
#include "common.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = copy_bytes((const char *)data, size), *rest = text;
    const char *name = strsep(&rest, "\n");
    const struct command *command = commands[0];
    ARRAY(char *) words = { 0 };
    struct options options = { 0 };
    struct error error = { 0 };

    for (size_t i = 1; commands[i]; i++)
        if (strcmp(commands[i]->name, name) == 0)
            command = commands[i];
    while (rest)
        ARRAY_PUSH(&words, strsep(&rest, "\n"));
    ARRAY_PUSH(&words, NULL);

    void *settings = allocate(1, MAX(command->settings_size, 1));
    accepted(options_parse(command, words.items, &options, settings, &error), &error);
    if (command->free_settings)
        command->free_settings(settings);
    free(settings);
    options_free(&options);
    ARRAY_FREE(&words);
    free(text);
    return 0;
}
