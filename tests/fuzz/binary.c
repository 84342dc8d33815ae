/* A program of a stranger's: its symbols, source lines and rules for unwinding. */
#include <string.h>
#include <sys/mman.h>

#include "analysis/symbol_binary.h"
#include "base/file.h"

enum { STRIDE = 7, MOST_OFFSETS = 1024 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
const char *lsan_suppressions(void) __asm__("__lsan_default_suppressions");

/* libelf loses some bytes of its own over damaged sections. */
const char *lsan_suppressions(void)
{
    return "leak:libelf.so";
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const uint64_t registers[64];
    int descriptor = memfd_create("binary", 0);
    struct source_frame frames[MOST_INLINED];
    struct unwind_cursor cursor;
    struct elf_file file;

    if (file_write_all(descriptor, data, size) != 0)
        abort();
    if (!elf_file_open(&file, descriptor))
        return 0;

    struct binary *binary = binary_create(&file, "/binary", (int[BINARY_ROOTS]){ -1, -1, -1 });
    for (uint64_t offset = 0; offset < MIN(size, MOST_OFFSETS); offset += STRIDE) {
        /* The stack is the input too, and starts at address 0. */
        unwind_begin(&cursor, registers, UNWIND_SAMPLED, bytes_of(data, size));
        unwind_step(&cursor, binary_rule(binary, offset));
        for (size_t i = binary_find(binary, offset, frames); i--;) {
            free(copy_text(frames[i].symbol));
            free(copy_text(frames[i].file ? frames[i].file : ""));
        }
    }
    binary_free(binary);
    return 0;
}
