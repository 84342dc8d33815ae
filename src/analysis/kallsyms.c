#include "analysis/kallsyms.h"

#include <string.h>

#include "base/file.h"
#include "base/quantity.h"
#include "base/scan.h"

#define LARGEST_LIST (256 * MIB)
/* The list has no sizes, so this is what keeps unlisted code from taking a distant name. */
#define LARGEST_FUNCTION (256 * KIB)

struct kernel_symbol {
    uint64_t address;
    uint32_t name; /* an offset in names; 0 for data, which only ends the function before it */
};

struct kallsyms {
    ARRAY(struct kernel_symbol) list;
    struct buffer names;
};

/* Of several names for one address, the last that the kernel lists is the one found. */
static int compare_symbols(const void *left, const void *right)
{
    const struct kernel_symbol *a = left, *b = right;

    return a->address != b->address ? COMPARE(a->address, b->address) : COMPARE(a->name, b->name);
}

static void add_line(struct kallsyms *symbols, const char *line)
{
    char *end;
    struct kernel_symbol symbol = { .address = strtoull(line, &end, 16) };

    if (!symbol.address || end[0] != ' ' || !end[1] || end[2] != ' ')
        return;
    if (strchr("tTwW", end[1])) {
        symbol.name = (uint32_t)symbols->names.length;
        buffer_add(&symbols->names, end + 3, strcspn(end + 3, " \t"));
        buffer_add_byte(&symbols->names, '\0');
    }
    ARRAY_PUSH(&symbols->list, symbol);
}

struct kallsyms *kallsyms_parse(char *text)
{
    struct kallsyms *symbols = NEW(struct kallsyms);

    buffer_add_byte(&symbols->names, '\0');
    for (const char *line; (line = scan_line(&text));)
        add_line(symbols, line);
    if (!symbols->list.count) {
        kallsyms_free(symbols);
        return NULL;
    }
    ARRAY_SORT(&symbols->list, compare_symbols);
    return symbols;
}

struct kallsyms *kallsyms_open(const struct host *host, struct error *error)
{
    struct buffer text = { 0 };
    int result = file_read_at(host->root, "proc/kallsyms", LARGEST_LIST, &text);
    struct kallsyms *symbols = result == 0 && text.length ? kallsyms_parse(text.data) : NULL;

    if (result < 0)
        fail_system(error, -result, "cannot read /proc/kallsyms");
    else if (!symbols)
        fail(error, "/proc/kallsyms hides its addresses; run with CAP_SYSLOG and with "
                    "kernel.kptr_restrict below 2");
    buffer_free(&text);
    return symbols;
}

void kallsyms_free(struct kallsyms *symbols)
{
    if (!symbols)
        return;
    ARRAY_FREE(&symbols->list);
    buffer_free(&symbols->names);
    free(symbols);
}

const char *kallsyms_find(const struct kallsyms *symbols, uint64_t address)
{
    size_t low = 0, high = symbols ? symbols->list.count : 0;

    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (symbols->list.items[middle].address <= address)
            low = middle + 1;
        else
            high = middle;
    }
    if (!low)
        return NULL;

    const struct kernel_symbol *symbol = &symbols->list.items[low - 1];
    return symbol->name && address - symbol->address < LARGEST_FUNCTION
               ? symbols->names.data + symbol->name
               : NULL;
}

uint64_t kallsyms_address(const struct kallsyms *symbols, const char *name)
{
    ARRAY_EACH(symbol, &symbols->list)
        if (symbol->name && strcmp(symbols->names.data + symbol->name, name) == 0)
            return symbol->address;
    return 0;
}
