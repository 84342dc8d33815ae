/* Takes a finished profile to a file, to pprof or to a browser. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "cli/output.h"
#include "cli/profile.h"
#include "cli/run.h"

static bool save_one(const struct options *options, const struct profile *profile,
                     enum profile_format format, uint32_t image, struct error *error)
{
    static void (*const writers[])(FILE *, const struct profile *) = {
        [PROFILE_TEXT] = profile_write_text,
        [PROFILE_PPROF] = profile_write_pprof,
        [PROFILE_FOLDED] = profile_write_folded,
        [PROFILE_SVG] = profile_write_svg,
    };
    FILE *stream = output_open(options, error);

    if (stream && format == PROFILE_GPERFTOOLS)
        profile_write_gperftools(stream, profile, image);
    else if (stream)
        writers[format](stream, profile);
    return output_close(options, stream, stream, error);
}

/* A pid comes up again after an exec, and its further files are numbered. */
static bool save_beside(const struct options *options, const struct profile *profile,
                        const struct profile_image *image, struct map *seen, struct error *error)
{
    unsigned earlier = (unsigned)map_put(seen, KEY(image->pid, 0))->number++;
    char *path = earlier ? format_text("%s.%d.%u", options->output, (int)image->pid, earlier)
                         : format_text("%s.%d", options->output, (int)image->pid);
    bool good = save_one(&(struct options){ .output = path }, profile, PROFILE_GPERFTOOLS,
                         image->image, error);

    free(path);
    return good;
}

bool profile_save(const struct options *options, const struct profile *profile,
                  enum profile_format format, size_t *others, struct error *error)
{
    image_list images = format == PROFILE_GPERFTOOLS ? profile_images(profile) : (image_list){ 0 };
    bool good = save_one(options, profile, format, images.count ? images.items[0].image : 0, error);
    struct map seen = { 0 };

    *others = images.count ? images.count - 1 : 0;
    for (size_t i = 1; good && i < images.count; i++)
        good = save_beside(options, profile, &images.items[i], &seen, error);
    map_free(&seen);
    ARRAY_FREE(&images);
    return good;
}

static const char *setting(const char *variable, const char *otherwise)
{
    const char *value = getenv(variable);

    return value && *value ? value : otherwise;
}

/* The pprof of gperftools is a Perl script, which reads only its own format. */
static bool is_perl_script(const char *path)
{
    struct buffer start = { 0 };

    file_read_at(AT_FDCWD, path, 64, &start);

    bool perl = text_starts_with(buffer_text(&start), "#!") && strstr(start.data, "perl");
    buffer_free(&start);
    return perl;
}

static bool run_viewer(const struct options *options, const char **command, struct error *error)
{
    struct options viewing = { .command = (char **)command,
                               .descriptor_limit = options->descriptor_limit };
    struct run run;
    bool good = run_prepare(&run, &viewing, error) && run_start(&run, error);

    while (good && run_wait(&run, NULL, 0, NEVER))
        continue;
    run_finish(&run);
    return good && (!viewing.status || run.interrupted ||
                    fail(error, "%s ended with status %d", command[0], viewing.status));
}

/* The caller frees the path. NULL on failure. */
static char *save_for_viewer(const struct profile *profile, enum profile_format format,
                             uint32_t image, struct error *error)
{
    const char *ending = format == PROFILE_SVG     ? ".svg"
                         : format == PROFILE_PPROF ? ".pb.gz"
                                                   : ".prof";
    char *path = format_text("%s/hptop-XXXXXX%s", setting("TMPDIR", "/tmp"), ending);
    int descriptor = mkostemps(path, (int)strlen(ending), O_CLOEXEC);

    if (descriptor < 0)
        fail_system(error, errno, "cannot write %s", path);
    else
        close(descriptor);
    if (descriptor < 0 ||
        !save_one(&(struct options){ .output = path }, profile, format, image, error))
        replace_text(&path, NULL);
    return path;
}

/* What could not be shown is kept. So is an SVG, as a browser may read it after its command ends.
 */
static bool show_in(const struct options *options, const struct profile *profile, const char *pprof,
                    struct error *error)
{
    enum profile_format format = !pprof                  ? PROFILE_SVG
                                 : is_perl_script(pprof) ? PROFILE_GPERFTOOLS
                                                         : PROFILE_PPROF;
    image_list images = profile_images(profile);
    uint32_t image = images.count ? images.items[0].image : 0;
    const struct profile_mapping *program = profile_program(profile, image);
    char *path = save_for_viewer(profile, format, image, error);
    const char *viewers[][5] = {
        [PROFILE_PPROF] = { pprof, "-http=localhost:", path },
        [PROFILE_GPERFTOOLS] = { pprof, "--web", program ? program->path : "/dev/null", path },
        [PROFILE_SVG] = { setting("BROWSER", "xdg-open"), path },
    };

    if (format == PROFILE_GPERFTOOLS && images.count > 1)
        say_warning(options, "%s takes one process, and gets the heaviest of %zu", pprof,
                    images.count);
    ARRAY_FREE(&images);

    bool good = path && (run_viewer(options, viewers[format], error) ||
                         fail_remedy(error, "the profile is in %s", path));
    if (good && pprof)
        unlink(path);
    else if (good)
        say_warning(options, "the flame graph is in %s", path);
    free(path);
    return good;
}

bool profile_show(const struct options *options, const struct profile *profile, struct error *error)
{
    const char *named = setting("PPROF_PATH", NULL);
    char *pprof = named ? copy_text(named) : file_find_program("pprof");
    bool good = show_in(options, profile, pprof, error);

    free(pprof);
    return good;
}
