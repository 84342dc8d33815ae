/* What the config file says about the screen. Scripts' commands, such as dump, never read it. */
#pragma once

#include "cli/options.h"
#include "ui/settings.h"

/*
 * Fills `settings` from the file and then from the command line, and gives `options` the delay and
 * history that it lacks. Free the settings in any case.
 */
bool preferences_load(struct options *options, struct settings *settings, struct error *error);
bool preferences_save(const struct settings *settings, struct error *error);
