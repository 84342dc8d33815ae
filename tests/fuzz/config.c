/* The config file: its lines, a change to them, and what they mean to the screen and to rules. */
#include "cli/config_file.h"
#include "cli/preferences.h"
#include "cli/rules.h"
#include "common.h"

enum { INPUT = 200, JUDGED_FRAMES = 2 };

static bool is_filter(const struct config_entry *entry)
{
    return strcmp(entry->section, "procs") == 0 && strcmp(entry->key, "filter") == 0;
}

/* Of the entries other than the filter of procs. */
static uint64_t digest(const struct config *config)
{
    struct buffer all = { 0 };

    ARRAY_EACH(entry, &config->entries)
        if (!is_filter(entry))
            buffer_printf(&all, "%s\n%s\n%s\n", entry->section, entry->key, entry->value);

    uint64_t hash = hash_bytes(0, buffer_text(&all), all.length);
    buffer_free(&all);
    return hash;
}

/* A saved value is read back as it was, and no other changes. */
static void try_saving(struct config *config, const char *value)
{
    uint64_t before = digest(config);
    struct config again = { 0 };
    struct error error;
    int found = 0;

    if (!config_set(config, "procs", "filter", value, &error) ||
        config->text.length > LARGEST_CONFIG)
        return;
    REQUIRE(config_parse(&again, config->text.data, config->text.length, &error));
    ARRAY_EACH(entry, &again.entries) {
        found += is_filter(entry);
        REQUIRE(!is_filter(entry) || (value && strcmp(entry->value, value) == 0));
    }
    REQUIRE(found == (value != NULL) && digest(&again) == before);
    config_free(&again);
}

static void try_lines(const char *bytes, size_t size)
{
    struct config config = { .path = copy_text("config") };
    struct error error = { 0 };

    if (accepted(config_parse(&config, bytes, size, &error), &error)) {
        char *last_line = copy_bytes(bytes, size), *newline = strrchr(last_line, '\n');

        try_saving(&config, newline ? newline + 1 : last_line);
        try_saving(&config, NULL);
        free(last_line);
    }
    config_free(&config);
}

static void try_meaning(struct frame *frame)
{
    struct options options = { 0 };
    struct settings settings;
    struct error error = { 0 };

    accepted(preferences_load(&options, &settings, &error), &error);
    settings_free(&settings);

    struct judge *judge = rules_load(&options, NULL, &error);
    for (int i = 1; accepted(judge, &error) && i <= JUDGED_FRAMES; i++) {
        frame->stamp = (struct stamp){ .sequence = i, .boot = i * MINUTE, .interval = MINUTE };
        judge_afresh(judge, frame);
    }
    judge_free(judge);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct frame *frame;

    if (!frame) {
        char *folder = scratch_folder(), *path = format_text("%s/hptop/config", folder);

        frame = sample_frame();
        link_descriptor(path, INPUT);
        setenv("XDG_CONFIG_HOME", folder, true);
        free(path);
        free(folder);
    }
    fill_descriptor(INPUT, data, size);
    try_lines((const char *)data, size);
    try_meaning(frame);
    return 0;
}
