/* What `hptop doctor` checks besides the collectors. */
#pragma once

#include "base/error.h"
#include "base/host.h"

/* True with a few words in `detail` on what works, or false with the reason and the remedy. */
typedef bool checkup(struct host *host, struct buffer *detail, struct error *error);

checkup check_other_users, check_delay_accounting, check_pressure, check_descriptors;
checkup check_hardware_counters;
