#include "collectors/files/sockets.h"

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <string.h>

#include "base/scan.h"
#include "base/text.h"

enum { LOCAL_FIELD = 1, REMOTE_FIELD, STATE_FIELD, UNIX_FIELDS = 7, INTERNET_FIELDS = 10 };
enum { WORD_DIGITS = 8 };

/* The kernel prints each 32 bits of an address as a number, in the machine's byte order. */
static void add_endpoint(struct buffer *out, const char *text)
{
    size_t digits = strcspn(text, ":");
    bool wide = digits == sizeof(struct in6_addr) * 2;
    uint32_t words[sizeof(struct in6_addr) / sizeof(uint32_t)] = { 0 };
    char address[INET6_ADDRSTRLEN] = "", word[WORD_DIGITS + 1] = "";

    for (size_t i = 0; i < MIN(digits / WORD_DIGITS, COUNT_OF(words)); i++) {
        memcpy(word, text + i * WORD_DIGITS, WORD_DIGITS);
        words[i] = strtoul(word, NULL, 16);
    }
    inet_ntop(wide ? AF_INET6 : AF_INET, words, address, sizeof address);
    buffer_printf(out, "%s%s%s:%lu", wide ? "[" : "", address, wide ? "]" : "",
                  strtoul(text + digits + (text[digits] != 0), NULL, 16));
}

static void parse_line(struct sockets *sockets, const char *protocol, char *line)
{
    bool local = strcmp(protocol, "unix") == 0;
    size_t wanted = local ? UNIX_FIELDS : INTERNET_FIELDS;
    const char *fields[INTERNET_FIELDS];
    struct buffer name = { 0 };

    for (size_t i = 0; i < wanted; i++)
        if (!(fields[i] = scan_word(&line)))
            return;
    buffer_add_text(&name, protocol);
    if (!local || *line)
        buffer_add_byte(&name, ' ');
    if (local) {
        buffer_add_text(&name, line);
    } else {
        add_endpoint(&name, fields[LOCAL_FIELD]);
        if (strtol(fields[STATE_FIELD], NULL, 16) == TCP_LISTEN) {
            buffer_add_text(&name, " (listening)");
        } else if (!text_ends_with(fields[REMOTE_FIELD], ":0000")) {
            buffer_add_text(&name, " -> ");
            add_endpoint(&name, fields[REMOTE_FIELD]);
        }
    }

    struct map_entry *entry =
        map_put(&sockets->names, KEY(strtoull(fields[wanted - 1], NULL, 10), 0));
    free(entry->pointer);
    entry->pointer = buffer_take(&name);
}

void sockets_parse(struct sockets *sockets, const char *protocol, char *text)
{
    scan_line(&text);
    for (char *line; (line = scan_line(&text));)
        parse_line(sockets, protocol, line);
}

void sockets_load(struct sockets *sockets, struct host *host, pid_t pid)
{
    static const char *const protocols[] = { "tcp", "tcp6", "udp", "udp6", "unix" };
    const char *link = host_read_link(host, "/proc/%d/ns/net", pid);
    struct key key = key_of_text(link ? link : "");

    if (map_find(&sockets->namespaces, key))
        return;
    map_put(&sockets->namespaces, key);
    for (size_t i = 0; i < COUNT_OF(protocols); i++) {
        char *text = host_read(host, "/proc/%d/net/%s", pid, protocols[i]);

        if (text)
            sockets_parse(sockets, protocols[i], text);
    }
}

const char *sockets_name(const struct sockets *sockets, uint64_t inode)
{
    return map_get(&sockets->names, KEY(inode, 0));
}

void sockets_free(struct sockets *sockets)
{
    map_free_pointers(&sockets->names);
    map_free(&sockets->namespaces);
}
