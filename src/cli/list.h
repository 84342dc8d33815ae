/* The subjects of `hptop list`. Each declares its columns and prints its rows. */
#pragma once

#include "cli/options.h"

typedef bool lister(const struct options *options, struct printer *printer, struct error *error);

lister list_columns;
lister list_events;
lister list_containers;
