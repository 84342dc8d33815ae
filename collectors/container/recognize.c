#include "collectors/container/recognize.h"

#include <stdio.h>
#include <string.h>

#include "base/scan.h"
#include "base/text.h"

#define HEX_DIGITS "0123456789abcdef"

/* The folder is PREFIX NAME SUFFIX, and lies in `parent` unless that is NULL. */
static const struct naming {
    const char *parent, *prefix, *suffix, *runtime;
    bool escaped; /* as systemd escapes unit names */
} namings[] = {
    { NULL, "lxc.payload.", "", "lxc", false },
    { "lxc.payload", "", "", "lxc", false },
    { "lxc", "", "", "lxc", false },
    { "machine.slice", "machine-", ".scope", "machine", true },
    { "machine.slice", "systemd-nspawn@", ".service", "machine", true },
    { "machine", "", ".libvirt-qemu", "machine", false },
    { "machine", "", ".libvirt-lxc", "machine", false },
};

/* The folder is PREFIX ID, maybe with ".scope". Monitors such as libpod-conmon-ID are not here. */
static const struct {
    const char *prefix, *runtime;
} id_prefixes[] = {
    { "docker-", "docker" }, { "libpod-", "podman" },      { "cri-containerd-", "containerd" },
    { "crio-", "cri-o" },    { "nerdctl-", "containerd" }, { "", NULL },
};

bool is_container_id(const char *text)
{
    return strspn(text, HEX_DIGITS) == ID_LENGTH && !text[ID_LENGTH];
}

/* podUID, or kubepods-CLASS-podUID.slice. */
bool is_pod_folder(const char *leaf)
{
    return text_starts_with(leaf, "pod") || strstr(leaf, "-pod");
}

void name_copy(char name[LONGEST_NAME + 1], const char *text)
{
    size_t length = strnlen(text, LONGEST_NAME);

    while (length > LONGEST_NAME - 3 && (text[length] & 0xc0) == 0x80)
        length--;
    memcpy(name, text, length);
    name[length] = '\0';
}

static bool parent_is(const char *path, const char *name)
{
    size_t length = strlen(name), before = (size_t)(path_leaf(path) - path);

    return before >= length + 2 && path[before - length - 2] == '/' &&
           strncmp(path + before - length - 1, name, length) == 0;
}

static bool recognize_id(const char *path, struct identity *identity)
{
    const char *leaf = path_leaf(path), *colon = strrchr(leaf, ':');

    /* A runtime that is told of systemd but uses cgroupfs makes a folder SLICE:PREFIX:ID. */
    if (colon)
        leaf = colon + 1;
    for (size_t i = 0; i < COUNT_OF(id_prefixes); i++) {
        if (!text_starts_with(leaf, id_prefixes[i].prefix))
            continue;

        const char *id = leaf + strlen(id_prefixes[i].prefix);
        if (strspn(id, HEX_DIGITS) != ID_LENGTH ||
            (id[ID_LENGTH] && strcmp(id + ID_LENGTH, ".scope") != 0))
            continue;
        memcpy(identity->id, id, ID_LENGTH);
        identity->runtime = parent_is(path, "docker") ? "docker" : id_prefixes[i].runtime;
        return true;
    }
    return false;
}

static void unescape(char *name)
{
    char *out = name;

    for (; *name; name++) {
        bool escape = text_starts_with(name, "\\x") && strspn(name + 2, HEX_DIGITS) >= 2;
        long byte = escape ? strtol((char[]){ name[2], name[3], '\0' }, NULL, 16) : 0;

        *out++ = (char)(byte ? byte : *name);
        name += byte ? 3 : 0;
    }
    *out = '\0';
}

bool recognize_path(const char *path, struct identity *identity)
{
    const char *leaf = path_leaf(path);
    size_t length = strlen(leaf);

    *identity = (struct identity){ 0 };
    if (recognize_id(path, identity))
        return true;
    for (const struct naming *naming = namings; naming < namings + COUNT_OF(namings); naming++) {
        size_t around = strlen(naming->prefix) + strlen(naming->suffix);

        if (length <= around || !text_starts_with(leaf, naming->prefix) ||
            !text_ends_with(leaf, naming->suffix) ||
            (naming->parent && !parent_is(path, naming->parent)))
            continue;
        snprintf(identity->name, sizeof identity->name, "%.*s", (int)(length - around),
                 leaf + strlen(naming->prefix));
        if (naming->escaped)
            unescape(identity->name);
        identity->runtime = naming->runtime;
        return true;
    }
    return false;
}

int64_t path_user(const char *path)
{
    static const char slice[] = "/user.slice/user-";
    const char *at = strstr(path, slice);
    int64_t uid;

    if (!at)
        return -1;
    at += strlen(slice);
    return scan_number(&at, &uid) && text_starts_with(at, ".slice") && uid >= 0 && uid < UINT32_MAX
               ? uid
               : -1;
}
