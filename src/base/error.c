#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static void add(struct error *error, const char *text)
{
    size_t used = strlen(error->message);
    size_t length = strnlen(text, sizeof error->message - used - 1);

    memcpy(error->message + used, text, length);
    error->message[used + length] = '\0';
}

void error_set(struct error *error, int number, bool usage, const char *format, ...)
{
    struct error fresh = { .number = number, .usage = usage };
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(fresh.message, sizeof fresh.message, format, arguments);
    va_end(arguments);
    if (number) {
        add(&fresh, ": ");
        add(&fresh, strerror(number));
    }
    *error = fresh;
}

void error_prepend(struct error *error, const char *format, ...)
{
    struct error inner = *error;
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message / 2, format, arguments);
    va_end(arguments);
    add(error, ": ");
    add(error, inner.message);
}

void error_append(struct error *error, const char *format, ...)
{
    char remedy[sizeof error->message];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(remedy, sizeof remedy, format, arguments);
    va_end(arguments);
    add(error, "; ");
    add(error, remedy);
}
