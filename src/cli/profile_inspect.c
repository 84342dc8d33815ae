/* The work behind the screen's flame graph. */
#include "config.h"

#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "cli/inspect.h"
#include "cli/profile.h"
#include "collectors/stacks/profiler.h"
#include "ui/flame_result.h"

inspection_work inspect_profile;

#ifdef HAVE_DW

#define FIRST_RESULT (300 * MILLISECOND)
/* A large profile is shown less often, so that this takes at most a tenth of the time. */
enum { REST_PER_WORK = 10 };

#define LONGEST_REST (10 * SECOND)

static bool save(const struct profile *profile, const char *path, struct error *error)
{
    size_t others;

    if (!*path || strcmp(path, "-") == 0)
        return fail(error, "give a file's name");
    if (access(path, F_OK) == 0)
        return fail(error, "%s exists already; choose another name", path);
    return profile_save(&(struct options){ .output = path }, profile, profile_format_of(path),
                        &others, error);
}

static void free_result(void *payload)
{
    struct flame_result *result = payload;

    call_tree_free(result->tree);
    profile_free(&result->profile);
    free(result);
}

/* Returns the time until the next result is due. Naming is left out, as it is done only once. */
static int64_t publish(struct inspection *inspection, struct profiler *profiler)
{
    const struct profile *profile = profiler_result(profiler, NULL);
    int64_t before = clock_read(CLOCK_THREAD_CPUTIME_ID);
    struct flame_result *result = NEW(struct flame_result);

    profile_copy(&result->profile, profile);
    result->tree = call_tree_build(profile);
    result->save = save;
    inspection_publish(inspection,
                       &(struct insight){ .payload = result, .free_payload = free_result });

    int64_t rest = REST_PER_WORK * (clock_read(CLOCK_THREAD_CPUTIME_ID) - before);
    return CLAMP(rest, SECOND, LONGEST_REST);
}

bool inspect_profile(struct inspection *inspection, struct target *target, struct error *error)
{
    struct profiler *profiler = profiler_open(target, &(struct profile_request){ 0 }, error);

    if (!profiler)
        return false;

    struct pollfd ready = { profiler_descriptor(profiler), POLLIN, 0 };
    int64_t due = FIRST_RESULT;

    profiler_start(profiler);
    while (inspection_wait(inspection, &ready, 1, clock_read(CLOCK_MONOTONIC) + PROFILER_PACE)) {
        profiler_drain(profiler);

        int64_t elapsed = profiler_counts(profiler)->duration;
        if (elapsed >= due)
            due = elapsed + publish(inspection, profiler);
    }
    profiler_close(profiler);
    return true;
}

#else

bool inspect_profile(struct inspection *inspection UNUSED, struct target *target UNUSED,
                     struct error *error)
{
    return fail(error, "flame graphs need libdw, which this hptop was built without");
}

#endif
