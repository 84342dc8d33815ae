/* The events of this CPU model, from libpfm4. Its header and the kernel's cannot be used together.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* The texts last for the call. */
typedef void hptop_name_visitor(void *context, const char *name, const char *description);

enum hptop_lookup { HPTOP_FOUND, HPTOP_UNKNOWN, HPTOP_MALFORMED };

/* Fills a struct perf_event_attr of `size` bytes. For HPTOP_MALFORMED, *why is a constant text. */
enum hptop_lookup hptop_model_encode(const char *name, void *attr, size_t size, const char **why);
void hptop_model_each(hptop_name_visitor *visit, void *context);
