#include "analysis/symbol_source.h"

#include <dwarf.h>
#include <stdbool.h>

enum { DEEPEST_SCOPE = 64 };
/* Any number of entries can share one long list of ranges, so the file's size is no bound. */
enum { MOST_STEPS = 1 << 25 };

struct source_unit {
    Dwarf_Die die;
    range_table functions; /* the values are offsets of entries */
    bool indexed;
};

struct source {
    Dwarf *dwarf;
    ARRAY(struct source_unit) units;
    range_table unit_ranges;
    size_t steps, ranges; /* list entries that were read, and those that were kept */
};

/* Zeroed is before an entry's first range. */
struct range_cursor {
    ptrdiff_t next;
    Dwarf_Addr base, start, end;
};

static bool next_range(struct source *source, Dwarf_Die *die, struct range_cursor *cursor)
{
    return ++source->steps < MOST_STEPS &&
           (cursor->next =
                dwarf_ranges(die, cursor->next, &cursor->base, &cursor->start, &cursor->end)) > 0;
}

static void add_ranges(struct source *source, range_table *table, Dwarf_Die *die, uint64_t value)
{
    for (struct range_cursor at = { 0 };
         source->ranges < MOST_RANGES && next_range(source, die, &at);) {
        /* The linker leaves code that it discarded at address 0. */
        if (!at.start)
            continue;
        ARRAY_PUSH(table, (struct range){ at.start, at.end, value });
        source->ranges++;
    }
}

static bool holds(struct source *source, Dwarf_Die *die, uint64_t address)
{
    for (struct range_cursor at = { 0 }; next_range(source, die, &at);)
        if (address >= at.start && address < at.end)
            return true;
    return false;
}

/* Split units are never asked for: libdw would open whatever path the binary names for them. */
struct source *source_open(Dwarf *dwarf)
{
    struct source *source = NEW(struct source);
    struct source_unit unit = { 0 };

    source->dwarf = dwarf;
    for (Dwarf_CU *cursor = NULL;
         dwarf_get_units(dwarf, cursor, &cursor, NULL, NULL, &unit.die, NULL) == 0;) {
        if (!unit.die.addr)
            continue;
        add_ranges(source, &source->unit_ranges, &unit.die, source->units.count);
        ARRAY_PUSH(&source->units, unit);
    }
    ranges_sort(&source->unit_ranges);
    return source;
}

void source_close(struct source *source)
{
    if (!source)
        return;
    ARRAY_EACH(unit, &source->units)
        ARRAY_FREE(&unit->functions);
    ARRAY_FREE(&source->units);
    ARRAY_FREE(&source->unit_ranges);
    free(source);
}

/* Functions also lie in namespaces, in classes, and in the classes of other functions. */
static void index_functions(struct source *source, range_table *functions, Dwarf_Die *parent,
                            int depth)
{
    Dwarf_Die die;

    if (depth == DEEPEST_SCOPE || dwarf_child(parent, &die) != 0)
        return;
    do {
        int tag = dwarf_tag(&die);

        if (tag == DW_TAG_subprogram)
            add_ranges(source, functions, &die, dwarf_dieoffset(&die));
        if (tag == DW_TAG_subprogram || tag == DW_TAG_namespace || tag == DW_TAG_module ||
            tag == DW_TAG_class_type || tag == DW_TAG_structure_type || tag == DW_TAG_lexical_block)
            index_functions(source, functions, &die, depth + 1);
    } while (dwarf_siblingof(&die, &die) == 0);
}

/* Moves `scope` to its child that holds the address, if it has one. */
static bool enter_scope(struct source *source, Dwarf_Die *scope, uint64_t address)
{
    Dwarf_Die die;

    for (int end = dwarf_child(scope, &die); !end; end = dwarf_siblingof(&die, &die)) {
        int tag = dwarf_tag(&die);

        if ((tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block) &&
            holds(source, &die, address)) {
            *scope = die;
            return true;
        }
    }
    return false;
}

/* The function at an address and the calls inlined there, outermost first. */
static size_t find_calls(struct source *source, struct source_unit *unit, uint64_t address,
                         Dwarf_Die calls[MOST_INLINED])
{
    Dwarf_Die scope;
    size_t count = 0;

    if (!unit->indexed) {
        index_functions(source, &unit->functions, &unit->die, 0);
        ranges_sort(&unit->functions);
        unit->indexed = true;
    }

    const struct range *function = ranges_find(&unit->functions, address);
    if (!function || !dwarf_offdie(source->dwarf, function->value, &scope))
        return 0;
    do {
        if (dwarf_tag(&scope) != DW_TAG_lexical_block)
            calls[count++] = scope;
    } while (count < MOST_INLINED && enter_scope(source, &scope, address));
    return count;
}

static const char *text_attribute(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;

    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static struct source_frame call_site(struct source_unit *unit, Dwarf_Die *call)
{
    struct source_frame site = { 0 };
    Dwarf_Attribute attribute;
    Dwarf_Files *files;
    Dwarf_Word number;

    if (dwarf_formudata(dwarf_attr(call, DW_AT_call_line, &attribute), &number) == 0)
        site.line = (uint32_t)number;
    if (dwarf_formudata(dwarf_attr(call, DW_AT_call_file, &attribute), &number) == 0 &&
        dwarf_getsrcfiles(&unit->die, &files, NULL) == 0)
        site.file = dwarf_filesrc(files, number, NULL, NULL);
    return site;
}

size_t source_find(struct source *source, uint64_t address,
                   struct source_frame frames[MOST_INLINED])
{
    const struct range *range = ranges_find(&source->unit_ranges, address);
    Dwarf_Die calls[MOST_INLINED];
    int number = 0;

    if (!range || source->steps >= MOST_STEPS)
        return 0;

    struct source_unit *unit = &source->units.items[range->value];
    Dwarf_Line *line = dwarf_getsrc_die(&unit->die, address);
    size_t count = find_calls(source, unit, address, calls);

    dwarf_lineno(line, &number);
    frames[0] = (struct source_frame){ .file = dwarf_linesrc(line, NULL, NULL), .line = number };
    for (size_t i = 0; i < count; i++) {
        Dwarf_Die *call = &calls[count - 1 - i];

        frames[i].name = text_attribute(call, DW_AT_name);
        frames[i].symbol = text_attribute(call, DW_AT_linkage_name);
        if (i + 1 < count)
            frames[i + 1] = call_site(unit, call);
    }
    return MAX(count, 1);
}
