/* Files of `perf record`, through the reader, the tracker, the unwinder and the writers. */
#include "collectors/stacks/convert.h"
#include "export/profile.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    FILE *input = size ? fmemopen((void *)data, size, "r") : NULL,
         *output = fopen("/dev/null", "we");
    struct profile profile = { 0 };
    struct error error;

    if (input && output &&
        convert_perf_data(input, &(struct profile_request){ 0 }, NULL, &profile, &error)) {
        profile_write_text(output, &profile);
        profile_write_svg(output, &profile);
        profile_write_pprof(output, &profile);
        profile_write_gperftools(output, &profile, 0);
    }
    profile_free(&profile);
    if (input)
        fclose(input);
    if (output)
        fclose(output);
    return 0;
}
