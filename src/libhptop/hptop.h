/*
 * libhptop counts perf events around a piece of code. See libhptop(3).
 *
 * One thread uses a handle at a time; different handles are independent. The library prints only
 * when asked, and never exits. Functions that return an int give 0 or a negative errno.
 */
#ifndef HPTOP_H
#define HPTOP_H

#include <stddef.h>
#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif

struct hptop_counters;

/* Room for any message of hptop_create(). */
#define HPTOP_ERROR_SIZE 512

/* A flag of hptop_create(): leaves out the threads and children that are started later. */
#define HPTOP_THIS_THREAD 1U

/*
 * Opens a comma-separated list of events, or the default ones for NULL, on the calling thread. An
 * event that this machine cannot count is no failure: its value is unknown. Returns NULL, with
 * errno set and one line in `error` unless that is NULL, for a name that does not exist.
 */
struct hptop_counters *hptop_create(const char *events, unsigned flags, char *error, size_t size);
void hptop_destroy(struct hptop_counters *counters);

/* Starts counting from zero. -EALREADY if it is counting. */
int hptop_start(struct hptop_counters *counters);
/* The same, but adds to what was counted before. */
int hptop_resume(struct hptop_counters *counters);
/* -EALREADY if it is not counting. */
int hptop_stop(struct hptop_counters *counters);

/* The names that have a value: events, ratios such as "IPC", and "elapsed". NULL after the last. */
const char *hptop_name(const struct hptop_counters *counters, size_t index);
/* A count, ratio or time in seconds, also while counting. NaN if it is unknown. */
double hptop_value(struct hptop_counters *counters, const char *name);
/* The percentage of the time for which it was really counted; the value is scaled up from that. */
double hptop_running(struct hptop_counters *counters, const char *name);
/* Why a value is unknown, or NULL if it is known. Valid until the next call on this handle. */
const char *hptop_reason(struct hptop_counters *counters, const char *name);
/* 1 if the kernel's share is missing from a value because counting it was denied, and else 0. */
int hptop_user_only(struct hptop_counters *counters, const char *name);

/*
 * Sets one of the caller's own columns, which come first in reports. Both texts are copied.
 * -EEXIST for a name that reports have already, and -E2BIG beyond 64 columns or 4096 bytes.
 */
int hptop_set_column(struct hptop_counters *counters, const char *name, const char *value);

/* Formats. CSV has a header whenever the columns differ from the handle's last CSV report. */
#define HPTOP_TEXT 0U
#define HPTOP_CSV 1U
#define HPTOP_JSON 2U
/* Added to HPTOP_CSV, for a table that another handle has begun. */
#define HPTOP_NO_HEADER 0x100U

/* Prints the values. Counts and times are divided by `operations`; give 1 for totals. */
int hptop_report(struct hptop_counters *counters, FILE *stream, unsigned format, double operations);
/* The same as text that is valid until the next call on this handle, or NULL with errno set. */
const char *hptop_report_text(struct hptop_counters *counters, unsigned format, double operations);

#ifdef __cplusplus
}
#endif

#endif
