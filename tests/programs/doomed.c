/* doomed MOMENT NUMBER: a rank that gets SIGKILL NUMBER microseconds after it reaches the MOMENT
 * `init`, `work` or `finalize`; or, for `files`, at the NUMBERth change in SPC_DIR and SPC_OUTPUT.
 * For `elsewhere` it leaves the kill to others, and makes NUMBER slow exchanges around a ring.
 * The file `progress.PID` holds how far it got. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <signal.h>
#include <sys/inotify.h>
#include <sys/mman.h>
#include <time.h>

#include "common.h"

static const char *moment;
static long number;
static int changes;

static void reach(const char *here) {
    if (strcmp(moment, here)) return;
    timer_t timer;
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL};
    struct itimerspec delay = {.it_value = {number / 1000000, number % 1000000 * 1000}};
    CHECK(!timer_create(CLOCK_MONOTONIC, &event, &timer) && !timer_settime(timer, 0, &delay, NULL));
}

static void count_change(int signal) {
    char events[4096];
    if (read(changes, events, sizeof events) > 0 && --number == 0) raise(SIGKILL);
}

static void watch_files(void) {
    int kinds = IN_CREATE | IN_MODIFY | IN_MOVE | IN_DELETE;
    changes = inotify_init();
    CHECK(inotify_add_watch(changes, getenv("SPC_DIR"), kinds) >= 0);
    CHECK(inotify_add_watch(changes, getenv("SPC_OUTPUT"), kinds) >= 0);
    signal(SIGIO, count_change);
    CHECK(!fcntl(changes, F_SETOWN, getpid()) && !fcntl(changes, F_SETFL, O_ASYNC | O_NONBLOCK));
}

int main(int argc, char **argv) {
    moment = argv[1], number = atol(argv[2]);
    volatile struct { long initialized, exchanges, finalizing, finalized; } *progress;
    char name[32];
    snprintf(name, sizeof name, "progress.%d", getpid());
    int file = open(name, O_RDWR | O_CREAT | O_TRUNC, 0600), out = 0, in;
    CHECK(ftruncate(file, sizeof *progress) == 0);
    progress = mmap(NULL, sizeof *progress, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (!strcmp(moment, "files")) watch_files();

    reach("init");
    MPI_Init(&argc, &argv);
    progress->initialized = 1;
    reach("work");
    int is_slow = !strcmp(moment, "elsewhere"), next = (rank_in(WORLD) + 1) % size_of(WORLD);
    while (progress->exchanges < (is_slow ? number : 100) || !strcmp(moment, "work")) {
        MPI_Sendrecv(&out, 1, MPI_INT, next, 0, &in, 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD,
                     MPI_STATUS_IGNORE);
        progress->exchanges++;
        if (is_slow) usleep(2000);
    }
    reach("finalize");
    progress->finalizing = 1;
    MPI_Finalize();
    progress->finalized = 1;
    return 0;
}
