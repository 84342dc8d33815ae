/*
 * Loads a BPF object that is embedded in the executable, without letting libbpf print. Every
 * failure names its reason and a remedy. Only for builds with HAVE_BPF.
 *
 *     static const unsigned char image[] = {
 *     #include "FOLDER/NAME.bpf.inc"
 *     };
 */
#pragma once

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#include "base/error.h"

/* Owns the object and its attachments. Zeroed is closed. */
struct loader {
    struct bpf_object *object;
    ARRAY(struct bpf_link *) links;
};

/*
 * Parses the image, which must outlive the loader. `settings`, if not NULL, become the object's
 * one `const volatile` variable. Maps can be resized and programs left out until loader_load().
 */
bool loader_open(struct loader *loader, const void *image, size_t size, const void *settings,
                 size_t settings_size, struct error *error);
void loader_leave_out(struct loader *loader, const char *program);
bool loader_load(struct loader *loader, struct error *error);
/* Attaches a program where its section says. The loader owns the link. NULL on failure. */
struct bpf_link *loader_attach(struct loader *loader, const char *program, struct error *error);
/* The descriptor of a loaded map, which the loader owns. */
int loader_map(const struct loader *loader, const char *name);
/* Stops the programs, and leaves the maps to be read. */
void loader_detach(struct loader *loader);
void loader_close(struct loader *loader);
