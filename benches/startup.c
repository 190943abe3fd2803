/* Measures what a preloaded library adds to the life of a short process.
 *
 * Runs with and without it alternate, and the medians of their CPU times are compared, which other
 * load hardly changes. Prints: "startup", ns per process without it, ns added.
 *
 * Usage: startup LIBRARY COMMAND...
 */
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "timing.h"

extern char **environ;

static double run_ns(char **command) {
    pid_t child;
    int status;
    posix_spawn_file_actions_t quiet;
    posix_spawn_file_actions_init(&quiet);
    posix_spawn_file_actions_addopen(&quiet, 1, "/dev/null", O_WRONLY, 0);
    struct rusage usage;
    if (posix_spawnp(&child, *command, &quiet, NULL, command, environ) ||
        wait4(child, &status, 0, &usage) < 0 || status) {
        fprintf(stderr, "%s failed\n", *command);
        exit(1);
    }
    posix_spawn_file_actions_destroy(&quiet);
    struct timeval user = usage.ru_utime, system = usage.ru_stime;
    return (user.tv_sec + system.tv_sec) * 1e9 + (user.tv_usec + system.tv_usec) * 1e3;
}

int main(int argc, char **argv) {
    enum { MOST = 1001 };
    static double plain[MOST], added[MOST];
    if (argc < 3) return fputs("usage: startup LIBRARY COMMAND...\n", stderr), 2;
    int runs = 0;
    for (double end = now_ns() + 2e9; runs < MOST && (runs < 21 || now_ns() < end); runs++) {
        unsetenv("LD_PRELOAD");
        plain[runs] = run_ns(argv + 2);
        setenv("LD_PRELOAD", argv[1], 1);
        added[runs] = run_ns(argv + 2) - plain[runs];
    }
    printf("startup %.0f %.0f\n", median(plain, runs), median(added, runs));
}
