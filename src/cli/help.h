/* --help, from the command and option tables. */
#pragma once

#include "cli/options.h"

void help_print(FILE *stream, const struct command *command);
