#include "model.h"

#include <perfmon/pfmlib_perf_event.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

/* libpfm4 keeps its tables in globals, and fills some of them on first use. */
static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

enum hptop_lookup hptop_model_encode(const char *name, void *attr, size_t size, const char **why)
{
    struct perf_event_attr encoded = { .size = sizeof encoded };
    pfm_perf_encode_arg_t request = { .attr = &encoded, .size = sizeof request };

    pthread_mutex_lock(&lock);

    int result =
        pfm_initialize() != PFM_SUCCESS
            ? PFM_ERR_NOTFOUND
            : pfm_get_os_event_encoding(name, PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT, &request);
    pthread_mutex_unlock(&lock);
    *why = pfm_strerror(result);
    if (result != PFM_SUCCESS)
        return result == PFM_ERR_NOTFOUND ? HPTOP_UNKNOWN : HPTOP_MALFORMED;
    memcpy(attr, &encoded, size < sizeof encoded ? size : sizeof encoded);
    return HPTOP_FOUND;
}

/* An event that has unit masks is visited once for each. */
static void visit_event(const char *pmu, int index, hptop_name_visitor *visit, void *context)
{
    pfm_event_info_t event = { .size = sizeof event };
    char name[256];
    bool masked = false;

    if (pfm_get_event_info(index, PFM_OS_NONE, &event) != PFM_SUCCESS)
        return;
    for (int i = 0; i < event.nattrs; i++) {
        pfm_event_attr_info_t mask = { .size = sizeof mask };

        if (pfm_get_event_attr_info(index, i, PFM_OS_NONE, &mask) != PFM_SUCCESS ||
            mask.type != PFM_ATTR_UMASK)
            continue;
        snprintf(name, sizeof name, "%s::%s:%s", pmu, event.name, mask.name);
        visit(context, name, mask.desc);
        masked = true;
    }
    snprintf(name, sizeof name, "%s::%s", pmu, event.name);
    if (!masked)
        visit(context, name, event.desc);
}

void hptop_model_each(hptop_name_visitor *visit, void *context)
{
    pthread_mutex_lock(&lock);

    bool ready = pfm_initialize() == PFM_SUCCESS;
    for (int number = PFM_PMU_NONE; ready && number < PFM_PMU_MAX; number++) {
        pfm_pmu_info_t pmu = { .size = sizeof pmu };

        if (pfm_get_pmu_info(number, &pmu) != PFM_SUCCESS || !pmu.is_present ||
            pmu.type != PFM_PMU_TYPE_CORE)
            continue;
        for (int index = pmu.first_event; index != -1; index = pfm_get_event_next(index))
            visit_event(pmu.name, index, visit, context);
    }
    pthread_mutex_unlock(&lock);
}
