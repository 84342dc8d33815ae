#include "cli/preferences.h"

#include <string.h>

#include "base/text.h"
#include "cli/collection.h"
#include "cli/config_file.h"
#include "query/query.h"

static const char *const view_keys[] = { "columns", "sort", "filter", "sum_by", "tree", NULL };
enum { TEXT_KEYS = 4 };

static char **view_text(struct view_settings *view, int key)
{
    char **texts[TEXT_KEYS] = { &view->columns, &view->sort, &view->filter, &view->group };

    return key < TEXT_KEYS ? texts[key] : NULL;
}

static bool choose_tab(const char *name, int *tab, struct error *error)
{
    const struct view *view = view_find(name, error);

    if (view && view - views >= TAB_COUNT)
        return fail_usage(error, "on screen, %s is in the header; 'hptop dump -v %s' prints it",
                          view->name, view->name);
    if (view)
        *tab = (int)(view - views);
    return view;
}

static bool parse_as_option(const char *name, const char *value, struct options *options,
                            struct error *error)
{
    const struct option_spec *spec = shared_options;

    while (strcmp(spec->name, name) != 0)
        spec++;
    return spec->parse((char *)options + spec->offset, value, error);
}

static bool apply_general(const struct config_entry *entry, struct options *defaults,
                          struct settings *settings, struct error *error)
{
    enum { VIEW, MOUSE };
    static const char *const keys[] = { "view", "mouse", "delay", "history", NULL };
    int key;

    if (!parse_choice(entry->key, keys, "setting", &key, error))
        return false;
    if (key == VIEW)
        return choose_tab(entry->value, &settings->tab, error);
    return key == MOUSE ? parse_boolean(entry->value, &settings->mouse, error)
                        : parse_as_option(keys[key], entry->value, defaults, error);
}

/* One choice, against every column that hptop declares. */
static bool check_choice(int tab, int key, struct view_settings view, struct error *error)
{
    struct view_settings alone = { 0 };

    *view_text(&alone, key) = *view_text(&view, key);
    if (!*view_text(&alone, key))
        return true;

    struct query_request request = { &views[tab], alone.columns, alone.sort, alone.filter,
                                     .group = alone.group };
    struct query *query = query_create();
    struct schema schema = { 0 };
    collection_describe(&schema);

    bool good = query_configure(query, &request, &schema, error);
    schema_free(&schema);
    query_free(query);
    return good;
}

/* Notes in `lines` where each choice was last made. */
static bool apply_view(const struct config_entry *entry, struct settings *settings,
                       int lines[TAB_COUNT][TEXT_KEYS], struct error *error)
{
    int tab, key;

    if (!choose_tab(entry->section, &tab, error))
        return fail_usage(error,
                          "unknown section [%.40s]; the sections are general, the names of views, "
                          "and 'rule NAME'",
                          entry->section);
    if (!parse_choice(entry->key, view_keys, "setting", &key, error))
        return false;

    struct view_settings *view = &settings->views[tab];
    if (!view_text(view, key))
        return parse_boolean(entry->value, &view->tree, error);
    replace_text(view_text(view, key), *entry->value ? entry->value : NULL);
    lines[tab][key] = entry->line;
    return true;
}

static bool apply_file(struct options *options, struct settings *settings, struct error *error)
{
    struct options defaults = { 0 };
    int lines[TAB_COUNT][TEXT_KEYS] = { 0 };
    struct config config;
    bool good = config_load(&config, NULL, error);

    for (size_t i = 0; good && i < config.entries.count; i++) {
        const struct config_entry *entry = &config.entries.items[i];

        if (!*entry->section || strcmp(entry->section, "general") == 0)
            good = apply_general(entry, &defaults, settings, error);
        else if (!text_starts_with(entry->section, "rule "))
            good = apply_view(entry, settings, lines, error);
        good = good || config_blame(&config, entry->line, error);
    }
    /* The columns of -e are only known once it runs. */
    for (int tab = 0; !options->events.length && tab < TAB_COUNT; tab++)
        for (int key = 0; good && key < TEXT_KEYS; key++)
            good = check_choice(tab, key, settings->views[tab], error) ||
                   config_blame(&config, lines[tab][key], error);
    config_free(&config);
    options->delay = options->delay ? options->delay : defaults.delay;
    options->history = options->history ? options->history : defaults.history;
    return good;
}

bool preferences_load(struct options *options, struct settings *settings, struct error *error)
{
    const char *given[] = { options->columns, options->sort, options->filter, options->group };

    settings_init(settings);
    if (!apply_file(options, settings, error) ||
        (options->view && !choose_tab(options->view, &settings->tab, error)))
        return false;
    for (int key = 0; key < (int)COUNT_OF(given); key++) {
        if (given[key])
            replace_text(view_text(&settings->views[settings->tab], key), given[key]);
        settings->insisted |= given[key] != NULL;
    }
    settings->views[settings->tab].tree |= options->tree;
    return true;
}

/* A choice that names a counter of -e would be refused at the next start. */
static bool save_view(struct config *config, int tab, struct view_settings view, bool plain_tree,
                      struct error *error)
{
    const char *tree = view.tree ? "yes" : "no";

    for (int key = 0; key < TEXT_KEYS; key++) {
        if (!check_choice(tab, key, view, error))
            return fail(error, "not saved, as a counter is named in the %s of %s", view_keys[key],
                        views[tab].name);
        if (!config_set(config, views[tab].name, view_keys[key], *view_text(&view, key), error))
            return false;
    }
    return config_set(config, views[tab].name, "tree", view.tree == plain_tree ? NULL : tree,
                      error);
}

bool preferences_save(const struct settings *settings, struct error *error)
{
    struct settings plain;
    struct config config;
    bool good = config_load(&config, NULL, error) &&
                config_set(&config, "general", "view", views[settings->tab].name, error);

    settings_init(&plain);
    for (int tab = 0; good && tab < TAB_COUNT; tab++)
        good = save_view(&config, tab, settings->views[tab], plain.views[tab].tree, error);
    good = good && config_save(&config, error);
    config_free(&config);
    return good;
}
