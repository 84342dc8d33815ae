/* What a killed hptop leaves in tracefs: trace instances, probes, and the settings of --graph. */
#pragma once

/* Removes those, and nothing of a running hptop's or another tracer's. */
void leftovers_remove(void);
