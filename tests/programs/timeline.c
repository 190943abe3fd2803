/* Cases for the timeline, each for two ranks. Built with -finstrument-functions. */
#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>

#include "common.h"
#include "spc.h"

static int rank, data[64];

static void quick(void) { data[63]++; }

static void slow(void) {
    quick();
    usleep(300000);
}

static void step(void) {
    for (int i = 0; i < 50000; i++) quick();
    slow();
}

static void functions(void) {
    step();
    MPI_Sendrecv(data, 1, MPI_INT, !rank, 0, data + 1, 1, MPI_INT, !rank, 0, WORLD, MPI_STATUS_IGNORE);
}

static void open_solve(void) { spc_begin("solve"); }

/* The section starts in a function that ends before it does. */
static void sections(void) {
    open_solve();
    spc_begin("halo");
    MPI_Barrier(WORLD);
    spc_end("halo");
    spc_end("solve");
}

/* The messages differ only in size, and complete in another order than they match in. */
static void overtaking(void) {
    MPI_Comm reversed;
    MPI_Request requests[4];
    MPI_Comm_split(WORLD, 0, -rank, &reversed);
    if (rank == 0) {
        for (int i = 1; i <= 4; i++) MPI_Send(data, i, MPI_INT, 1, 5, WORLD);
        MPI_Send(data, 5, MPI_INT, 0, 5, reversed);
    } else {
        MPI_Irecv(data, 8, MPI_INT, 1, 5, reversed, &requests[0]);
        MPI_Irecv(data + 8, 8, MPI_INT, 0, 5, WORLD, &requests[1]);
        MPI_Irecv(data + 16, 8, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &requests[2]);
        MPI_Irecv(data + 24, 8, MPI_INT, 0, 5, WORLD, &requests[3]);
        MPI_Recv(data + 32, 8, MPI_INT, 0, 5, WORLD, MPI_STATUS_IGNORE);
        for (int i = 3; i >= 0; i--) MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
    }
    MPI_Bcast(data, 2, MPI_INT, 0, reversed);
}

static void pass(int count, int tag) {
    if (rank == 0) MPI_Send(data, count, MPI_INT, 1, tag, WORLD);
    else MPI_Recv(data, 64, MPI_INT, 0, tag, WORLD, MPI_STATUS_IGNORE);
}

/* The message of size 3 is sent in the pause and received after it. */
static void paused(void) {
    pass(1, 0);
    MPI_Pcontrol(0);
    pass(2, 0);
    if (rank == 0) pass(3, 1);
    MPI_Pcontrol(1);
    if (rank == 1) pass(3, 1);
    pass(4, 1);
    pass(5, 0);
}

static void killed(void) {
    for (int i = 0; i < 100; i++) pass(1, 0);
    if (rank == 0) MPI_Ssend(data, 1, MPI_INT, 1, 1, WORLD);
    MPI_Probe(0, 1, WORLD, MPI_STATUS_IGNORE);
    raise(SIGKILL);
}

static void many(void) {
    MPI_Barrier(WORLD);
    for (int i = 0; i < 200000; i++) MPI_Send(data, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD);
}

static void forked(void) {
    pid_t child = fork();
    if (child == 0) {
        for (int i = 0; i < 100000; i++) quick();
        pthread_exit(NULL);
    }
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
    quick();
}

static void gated(void) {
    many();
    gate("go");
    many();
}

static void *cancelled(void *ready) {
    while (!*(volatile int *)ready) continue;
    for (int i = 0; i < 100000; i++) quick();
    data[0] = 1;
    pthread_testcancel();
    return NULL;
}

/* The thread's file is flushed before the thread gets to its one cancellation point. */
static void cancelling(void) {
    pthread_t id;
    void *result;
    volatile int ready = 0;
    pthread_create(&id, NULL, cancelled, (void *)&ready);
    pthread_cancel(id);
    ready = 1;
    CHECK(pthread_join(id, &result) == 0 && result == PTHREAD_CANCELED && data[0] == 1);
}

static void *worker(void *tag) {
    for (int i = 1; i <= 20; i++) pass(i, *(int *)tag);
    return NULL;
}

static void threads(void) {
    pthread_t ids[3];
    int tags[3] = {1, 2, 3};
    for (int i = 0; i < 3; i++) pthread_create(&ids[i], NULL, worker, &tags[i]);
    for (int i = 0; i < 3; i++) pthread_join(ids[i], NULL);
}

int main(int argc, char **argv) {
    int provided;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
    MPI_Comm_rank(WORLD, &rank);
    CASE(functions);
    CASE(sections);
    CASE(overtaking);
    CASE(paused);
    CASE(killed);
    CASE(many);
    CASE(forked);
    CASE(gated);
    CASE(cancelling);
    CASE(threads);
    MPI_Finalize();
    puts("done");
    return 0;
}
