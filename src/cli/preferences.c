#include "cli/preferences.h"

#include <string.h>

#include "base/text.h"
#include "cli/collection.h"
#include "cli/config_file.h"
#include "query/query.h"

static const char *const view_keys[] = { "columns", "sort", "filter", "sum_by", "tree", NULL };

static char **view_text(struct view_settings *view, int key)
{
    char **texts[] = { &view->columns, &view->sort, &view->filter, &view->group };

    return key < (int)COUNT_OF(texts) ? texts[key] : NULL;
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

/* Against every column that hptop declares; those of -e are only known once it runs. */
static bool check_view(int tab, const struct view_settings *view, const struct options *options,
                       struct error *error)
{
    struct query_request request = { &views[tab], view->columns, view->sort, view->filter,
                                     .group = view->group };
    struct query *query = query_create();
    struct schema schema = { 0 };

    collection_describe(&schema);

    bool good = options->events.length || query_configure(query, &request, &schema, error);
    schema_free(&schema);
    query_free(query);
    return good;
}

static bool apply_view(const struct config_entry *entry, const struct options *options,
                       struct settings *settings, struct error *error)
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
    return check_view(tab, view, options, error);
}

static bool apply_file(struct options *options, struct settings *settings, struct error *error)
{
    struct options defaults = { 0 };
    struct config config;
    bool good = config_load(&config, NULL, error);

    for (size_t i = 0; good && i < config.entries.count; i++) {
        const struct config_entry *entry = &config.entries.items[i];

        if (!*entry->section || strcmp(entry->section, "general") == 0)
            good = apply_general(entry, &defaults, settings, error);
        else if (!text_starts_with(entry->section, "rule "))
            good = apply_view(entry, options, settings, error);
        good = good || config_blame(&config, entry->line, error);
    }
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
    for (int key = 0; key < (int)COUNT_OF(given); key++)
        if (given[key])
            replace_text(view_text(&settings->views[settings->tab], key), given[key]);
    settings->views[settings->tab].tree |= options->tree;
    return true;
}

bool preferences_save(const struct settings *settings, struct error *error)
{
    struct settings plain;
    struct config config;
    bool good = config_load(&config, NULL, error);

    settings_init(&plain);
    config_set(&config, "general", "view", views[settings->tab].name);
    for (int tab = 0; tab < TAB_COUNT; tab++) {
        struct view_settings view = settings->views[tab];

        for (int key = 0; view_text(&view, key); key++)
            config_set(&config, views[tab].name, view_keys[key], *view_text(&view, key));
        config_set(&config, views[tab].name, "tree",
                   view.tree == plain.views[tab].tree ? NULL
                   : view.tree                        ? "yes"
                                                      : "no");
    }
    good = good && config_save(&config, error);
    config_free(&config);
    return good;
}
