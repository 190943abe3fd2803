/* Rank 0 spends 70% of its time outside MPI in `heavy` and 30% in `light`, on a thread that starts
 * late. The other ranks wait in MPI meanwhile. With an argument it goes on until it is ended. */
#include <pthread.h>
#include <time.h>

#include "common.h"

static volatile double sink;
static int is_endless;

static double cpu_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec + now.tv_nsec * 1e-9;
}

__attribute__((noinline)) static void heavy(double until) {
    while (cpu_seconds() < until)
        for (int i = 0; i < 100000; i++) sink += 1; /* heavy line */
}

__attribute__((noinline)) static void light(double until) {
    while (cpu_seconds() < until)
        for (int i = 0; i < 100000; i++) sink += 2;
}

static void *work(void *unused) {
    for (int round = 0; round < 30 || is_endless; round++) {
        heavy(round * 0.05 + 0.035);
        light(round * 0.05 + 0.05);
    }
    return unused;
}

int main(int argc, char **argv) {
    int provided;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    is_endless = argc > 1;
    if (rank_in(WORLD) == 0) {
        pthread_t worker;
        usleep(300000);
        pthread_create(&worker, NULL, work, NULL);
        pthread_join(worker, NULL);
    }
    MPI_Barrier(WORLD);
    return MPI_Finalize();
}
