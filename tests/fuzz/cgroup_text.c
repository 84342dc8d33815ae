/* The parsers of cgroup paths and I/O statistics. */
#include <string.h>

#include "collectors/cgroup/io_stat.h"
#include "collectors/container/recognize.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *v1 = copy_bytes((const char *)data, size), *v2 = copy_text(v1);
    char *path = format_text("/%s", v1);
    device_io_list devices = { 0 };
    struct identity identity;

    if (recognize_path(path, &identity) && !is_container_id(identity.id) && !*identity.name)
        abort();
    name_copy(identity.name, path);
    if (strncmp(identity.name, path, strlen(identity.name)) != 0 || path_user(path) < -1)
        abort();
    blkio_parse(v1, IO_READS, &devices);
    io_stat_parse(v2, &devices);
    ARRAY_EACH(device, &devices)
        for (int i = 0; i < IO_COUNTERS; i++)
            if (device->counters[i] < 0)
                abort();
    ARRAY_FREE(&devices);
    free(path);
    free(v1);
    free(v2);
    return 0;
}
