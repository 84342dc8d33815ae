#include "analysis/symbol_demangle.h"

#include <dlfcn.h>
#include <string.h>

#include "base/text.h"

enum { LONGEST_SYMBOL = 4096 };

static size_t length_without_parameters(const char *name)
{
    const char *end = strrchr(name, ')');
    int depth = 0;

    /* In "(anonymous namespace)::name", the last parenthesis closes no parameters. */
    if (!end || strchr(end, ':'))
        return strlen(name);
    for (; end > name; end--) {
        depth += (*end == ')') - (*end == '(');
        if (!depth)
            return end - name;
    }
    return strlen(name);
}

void demangle(struct demangler *demangler, const char *symbol, struct buffer *out)
{
    int status;

    buffer_clear(out);
    buffer_add(out, symbol, MIN(strcspn(symbol, "@"), LONGEST_SYMBOL));
    if (!text_starts_with(symbol, "_Z"))
        return;
    if (!demangler->looked) {
        void *library = dlopen("libstdc++.so.6", RTLD_LAZY);

        demangler->demangle = library ? dlsym(library, "__cxa_demangle") : NULL;
        demangler->looked = true;
    }

    char *name = demangler->demangle ? demangler->demangle(out->data, NULL, NULL, &status) : NULL;
    if (name) {
        buffer_clear(out);
        buffer_add(out, name, MIN(length_without_parameters(name), LONGEST_SYMBOL));
    }
    free(name);
}
