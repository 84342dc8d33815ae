/* The lists of addresses that are text: perf-PID.map, kallsyms and maps. */
#include "analysis/kallsyms.h"
#include "analysis/symbol_jit.h"
#include "base/maps.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = copy_bytes((const char *)data, size), *rest = text;
    struct jit_names jit = { 0 };
    struct maps_entry entry;

    jit_names_add(&jit, (const char *)data, size);
    jit_names_find(&jit, size);
    jit_names_free(&jit);
    while (maps_next(&rest, &entry))
        continue;
    free(text);

    text = copy_bytes((const char *)data, size);
    struct kallsyms *symbols = kallsyms_parse(text);
    kallsyms_find(symbols, size);
    kallsyms_free(symbols);
    free(text);
    return 0;
}
