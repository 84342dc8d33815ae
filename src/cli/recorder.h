/*
 * Copies a sampler's records to a recording, on a thread of its own, so that a slow disk holds up
 * neither sampling nor the screen. What it writes reaches the disk within five seconds.
 */
#pragma once

#include "cli/sampler.h"
#include "store/writer.h"

struct recorder;

/* Opens the recording, before sampler_start(). Nothing is written until recorder_start(). */
struct recorder *recorder_create(struct sampler *sampler, const char *path,
                                 struct retention retention, struct error *error);
/* For --record: creates and starts a recorder, unless `path` is NULL. */
bool recorder_accompany(struct sampler *sampler, const char *path, struct recorder **recorder,
                        struct error *error);
/*
 * Writes what is left and frees the recorder, which may be NULL; the sampler must still exist.
 * Takes the outcome so far, and leaves an earlier error alone.
 */
bool recorder_close(struct recorder *recorder, bool good, struct error *error);

/*
 * Any thread may call these three, which wait for a write that is under way. With a `past` of 0,
 * recording starts with the next sample. Otherwise it reaches back at least that long, as far as
 * the history goes, and never over what is written already.
 */
void recorder_start(struct recorder *recorder, int64_t past);
/* Writes all up to now, and then nothing until the next start. */
void recorder_stop(struct recorder *recorder);
/* Returns once all up to now is on the disk. False if the recorder has failed, now or earlier. */
bool recorder_flush(struct recorder *recorder, struct error *error);

struct recorder_status {
    bool recording;
    bool over; /* it has failed, or has written the sampler's last record */
    bool failed;
    struct writer_totals totals;
};

/* Never waits for the disk. */
struct recorder_status recorder_status(struct recorder *recorder);
/* Waits for the last writes, as closing does, and gives the final status. */
struct recorder_status recorder_finish(struct recorder *recorder);
/* Nor does this. False, with the cause, once the recorder has failed. */
bool recorder_check(struct recorder *recorder, struct error *error);
/* Rings whenever the status may have changed. */
int recorder_bell(const struct recorder *recorder);
