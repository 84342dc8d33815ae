/* A list of perf events, as -e and hptop_create() take it, and a caller's column in each report. */
#include <stdint.h>
#include <string.h>

#include "base/memory.h"
#include "libhptop/hptop.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = copy_bytes((const char *)data, size), *value = text;
    const char *list = strsep(&value, "\n");
    char error[HPTOP_ERROR_SIZE] = "";
    struct hptop_counters *counters = hptop_create(list, 0, error, sizeof error);

    if (!counters && (!*error || strpbrk(error, "\n\033")))
        abort();
    if (counters) {
        hptop_set_column(counters, value, value);
        for (unsigned format = HPTOP_TEXT; format <= HPTOP_JSON; format++)
            if (strchr(hptop_report_text(counters, format, 1), '\033'))
                abort();
    }
    hptop_destroy(counters);
    free(text);
    return 0;
}
