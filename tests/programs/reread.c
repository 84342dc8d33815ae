/*
 * reread LIST MILLISECONDS: opens, reads and closes each file named in LIST, at every interval.
 * It is the plain way to watch cgroups, without any parsing, that bench/cgroups.py compares with.
 */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void read_file(const char *path)
{
    static char text[1 << 16];
    int file = open(path, O_RDONLY);

    if (file < 0 || read(file, text, sizeof text) < 0)
        err(1, "%s", path);
    close(file);
}

int main(int argc, char **argv)
{
    FILE *list = argc == 3 ? fopen(argv[1], "r") : NULL;
    char *paths = NULL;
    size_t capacity = 0;

    if (!list || getdelim(&paths, &capacity, '\0', list) <= 0)
        errx(2, "usage: reread LIST MILLISECONDS");
    fclose(list);

    const char *end = paths + strlen(paths);
    for (char *line = paths; (line = strchr(line, '\n'));)
        *line++ = '\0';
    for (;;) {
        for (const char *path = paths; path < end; path += strlen(path) + 1)
            read_file(path);
        puts("read");
        fflush(stdout);
        usleep((useconds_t)strtol(argv[2], NULL, 10) * 1000);
    }
}
