/* The socket tables of /proc/PID/net, in which any user chooses the names of Unix sockets. */
#include "collectors/files/sockets.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct sockets sockets = { 0 };
    char *text = copy_bytes((const char *)data, size);

    sockets_parse(&sockets, size % 2 ? "unix" : "tcp6", text);
    sockets_free(&sockets);
    free(text);
    return 0;
}
