/*
 * The first process of the arm64 guest, whose emulated PMU counts exactly. It runs libhptop over
 * loops of known length, prints a line "RESULT label name value running reason" for each figure,
 * and powers off.
 */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <sys/reboot.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "hptop.h"
#include "set.h"

enum { MILLION = 1000000 };

static void execute(unsigned long instructions)
{
    unsigned long turns = instructions / 2;

    __asm__ volatile("1: subs %0, %0, #1\n\tb.ne 1b" : "+r"(turns) : : "cc");
}

static void count_loop(const char *label, const char *events, unsigned long instructions)
{
    char error[HPTOP_ERROR_SIZE];
    struct hptop_counters *counters = hptop_create(events, 0, error, sizeof error);
    const char *name;

    if (!counters) {
        puts(error);
        return;
    }
    hptop_start(counters);
    execute(instructions);
    hptop_stop(counters);
    for (size_t i = 0; (name = hptop_name(counters, i)); i++) {
        const char *reason = hptop_reason(counters, name);

        printf("RESULT %s %s %f %f %s\n", label, name, hptop_value(counters, name),
               hptop_running(counters, name), reason ? reason : "");
    }
    hptop_destroy(counters);
}

static void write_text(const char *path, const char *text)
{
    FILE *file = fopen(path, "w");

    if (!file || fputs(text, file) < 0 || fclose(file) != 0)
        perror(path);
}

/* A child in the cgroup runs a short loop, while this process runs a long one outside. */
static void count_cgroup(void)
{
    static struct hptop_plan plan;
    char error[HPTOP_ERROR_SIZE];

    mkdir("/cgroup", 0755);
    mount("cgroup2", "/cgroup", "cgroup2", 0, NULL);
    write_text("/cgroup/cgroup.subtree_control", "+pids");
    mkdir("/cgroup/counted", 0755);
    hptop_plan_make(&plan, "instructions:u", error, sizeof error);

    struct hptop_set *set = hptop_set_create(&plan);
    hptop_set_open(set, &(struct hptop_place){ open("/cgroup/counted", O_RDONLY), 0, true }, 1, 0);
    hptop_set_start(set);
    if (fork() == 0) {
        write_text("/cgroup/counted/cgroup.procs", "0");
        execute(20UL * MILLION);
        _exit(EXIT_SUCCESS);
    }
    execute(100UL * MILLION);
    wait(NULL);
    hptop_set_read(set);

    struct hptop_count count = hptop_set_count(set, 0);
    printf("RESULT cgroup instructions:u %f %f\n", count.value, count.running);
    hptop_set_free(set);
}

int main(void)
{
    setvbuf(stdout, NULL, _IOLBF, 0);
    mkdir("/proc", 0755);
    mkdir("/sys", 0755);
    mount("proc", "/proc", "proc", 0, NULL);
    mount("sysfs", "/sys", "sysfs", 0, NULL);
    count_loop("exact", "instructions:u,cycles:u,r08:u,INST_RETIRED:u,branch-misses",
               20UL * MILLION);
    count_loop("default", NULL, 20UL * MILLION);
    count_loop("multiplexed",
               "instructions:u,cycles:u,r8:u,r08:u,r008:u,r0008:u,r00008:u,r000008:u,r0000008:u,"
               "r00000008:u,r000000008:u,r0000000008:u",
               1000UL * MILLION);
    count_cgroup();
    return reboot(RB_POWER_OFF);
}
