/* Programs with one known fault each. Every rank prints the times that it measured itself. */
#include <time.h>

#include "common.h"

static int rank, word;
static double useful_seconds;

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + 1e-9 * time.tv_nsec;
}

/* Sleeps, so that the result does not depend on the number of cores. */
static void work(int milliseconds) {
    double start = now();
    usleep(1000 * milliseconds);
    useful_seconds += now() - start;
}

static void steps(int milliseconds) {
    for (int step = 0; step < 4; step++) {
        work(milliseconds);
        MPI_Allreduce(MPI_IN_PLACE, &word, 1, MPI_INT, MPI_SUM, WORLD);
    }
}

static void healthy(void) { steps(400); }

static void slow_rank(void) { steps(rank == 1 ? 600 : 200); }

/* Rank 0 decides when a second has passed. */
static int goes_on(double start) {
    int more = now() - start < 1;
    MPI_Bcast(&more, 1, MPI_INT, 0, WORLD);
    return more;
}

static void tiny_messages(void) {
    enum { WINDOW = 500 };
    static MPI_Request requests[2 * WINDOW];
    static MPI_Status statuses[2 * WINDOW];
    static int words[WINDOW];
    for (double start = now(); goes_on(start);) {
        for (int index = 0; index < WINDOW; index++) {
            MPI_Irecv(&words[index], 1, MPI_INT, 1 - rank, 0, WORLD, &requests[2 * index]);
            MPI_Isend(&word, 1, MPI_INT, 1 - rank, 0, WORLD, &requests[2 * index + 1]);
        }
        MPI_Waitall(2 * WINDOW, requests, statuses);
    }
}

static void barriers(void) {
    for (double start = now(); goes_on(start);)
        for (int index = 0; index < 50; index++) MPI_Barrier(WORLD);
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    double start = now();
    rank = rank_in(WORLD);
    CASE(healthy);
    CASE(slow_rank);
    CASE(tiny_messages);
    CASE(barriers);
    printf("%f %f\n", useful_seconds, now() - start);
    MPI_Finalize();
}
