#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "handle.h"

static struct hptop_counters *refuse(struct hptop_counters *counters, int number,
                                     const char *message, char *error, size_t size)
{
    if (error)
        snprintf(error, size, "%s", message);
    hptop_destroy(counters);
    errno = number;
    return NULL;
}

struct hptop_counters *hptop_create(const char *events, unsigned flags, char *error, size_t size)
{
    struct hptop_counters *counters = calloc(1, sizeof *counters);
    unsigned how = HPTOP_SET_READ_GROUPS | (flags & HPTOP_THIS_THREAD ? 0 : HPTOP_SET_INHERIT);
    char message[HPTOP_ERROR_SIZE];

    if (!counters)
        return refuse(counters, ENOMEM, "out of memory", error, size);
    if (flags & ~HPTOP_THIS_THREAD)
        return refuse(counters, EINVAL, "unknown flags; this libhptop may be too old", error, size);
    if (!hptop_plan_make(&counters->plan, events ? events : "default", message, sizeof message))
        return refuse(counters, EINVAL, message, error, size);
    counters->set = hptop_set_create(&counters->plan);
    if (!counters->set ||
        !hptop_set_open(counters->set, &(struct hptop_place){ .cpu = -1 }, 1, how))
        return refuse(counters, ENOMEM, "out of memory", error, size);
    return counters;
}

void hptop_destroy(struct hptop_counters *counters)
{
    if (!counters)
        return;
    for (int i = 0; i < counters->column_count; i++) {
        free(counters->columns[i].name);
        free(counters->columns[i].value);
    }
    hptop_set_free(counters->set);
    free(counters->report);
    free(counters);
}

static int64_t now(void)
{
    struct timespec time;

    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * INT64_C(1000000000) + time.tv_nsec;
}

int hptop_resume(struct hptop_counters *counters)
{
    if (counters->counting)
        return -EALREADY;
    counters->counting = true;
    counters->started = now();
    hptop_set_start(counters->set);
    return 0;
}

int hptop_start(struct hptop_counters *counters)
{
    if (!counters->counting) {
        hptop_set_mark(counters->set);
        counters->elapsed = 0;
    }
    return hptop_resume(counters);
}

int hptop_stop(struct hptop_counters *counters)
{
    if (!counters->counting)
        return -EALREADY;
    hptop_set_stop(counters->set);
    counters->elapsed += now() - counters->started;
    counters->counting = false;
    hptop_set_read(counters->set);
    return 0;
}

double hptop_refresh(struct hptop_counters *counters)
{
    if (counters->counting)
        hptop_set_read(counters->set);
    return (double)(counters->elapsed + (counters->counting ? now() - counters->started : 0)) / 1e9;
}

const char *hptop_name(const struct hptop_counters *counters, size_t index)
{
    return index < (size_t)hptop_result_count(&counters->plan)
               ? hptop_result_name(&counters->plan, (int)index)
               : NULL;
}

/* -1 if there is none. */
static int index_of(const struct hptop_counters *counters, const char *name)
{
    int index = name ? hptop_result_count(&counters->plan) - 1 : -1;

    while (index >= 0 && strcasecmp(hptop_result_name(&counters->plan, index), name) != 0)
        index--;
    return index;
}

static const struct hptop_result *look_up(struct hptop_counters *counters, const char *name)
{
    static const struct hptop_result absent = { .value = NAN,
                                                .running = NAN,
                                                .reason = "this handle has no value of that name" };
    int index = index_of(counters, name);

    if (index < 0)
        return &absent;
    hptop_result_get(&counters->plan, counters->set, hptop_refresh(counters), index,
                     &counters->result);
    return &counters->result;
}

double hptop_value(struct hptop_counters *counters, const char *name)
{
    return look_up(counters, name)->value;
}

double hptop_running(struct hptop_counters *counters, const char *name)
{
    return look_up(counters, name)->running;
}

const char *hptop_reason(struct hptop_counters *counters, const char *name)
{
    const char *reason = look_up(counters, name)->reason;

    return *reason ? reason : NULL;
}

int hptop_user_only(struct hptop_counters *counters, const char *name)
{
    return look_up(counters, name)->user_only;
}

int hptop_set_column(struct hptop_counters *counters, const char *name, const char *value)
{
    int index = 0;

    if (!name || !*name || !value)
        return -EINVAL;
    if (index_of(counters, name) >= 0 || strcmp(name, "operations") == 0)
        return -EEXIST;
    while (index < counters->column_count && strcmp(counters->columns[index].name, name) != 0)
        index++;
    if (index == HPTOP_MOST_COLUMNS || strlen(name) > HPTOP_LONGEST_COLUMN ||
        strlen(value) > HPTOP_LONGEST_COLUMN)
        return -E2BIG;

    struct hptop_column column = { strdup(name), strdup(value) };
    bool copied = column.name && column.value;
    struct hptop_column spare = copied ? counters->columns[index] : column;

    free(spare.name);
    free(spare.value);
    if (!copied)
        return -ENOMEM;
    counters->columns[index] = column;
    if (index == counters->column_count) {
        counters->column_count++;
        counters->has_header = false;
    }
    return 0;
}
