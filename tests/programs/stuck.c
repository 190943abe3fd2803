/* Jobs that hang, and jobs that only look as if they did. Tests find lines by their comments. */
#include <pthread.h>
#include <signal.h>

#include "common.h"

static int rank, size, word;

static void receives(void) {
    if (rank < 2) MPI_Recv(&word, 1, MPI_INT, 1 - rank, 7, WORLD, MPI_STATUS_IGNORE); /* recv */
}

static void ring(void) { MPI_Ssend(&word, 1, MPI_INT, (rank + 1) % size, 0, WORLD); /* ssend */ }

static void large_sends(void) {
    int count = 64 << 20;
    if (rank < 2) MPI_Send(calloc(count, 1), count, MPI_BYTE, 1 - rank, 0, WORLD); /* send */
}

static void exchange(void) {
    MPI_Status status;
    if (rank > 1) return;
    MPI_Sendrecv_replace(&word, 1, MPI_INT, !rank, 1, !rank, 2, WORLD, &status); /* sendrecv */
}

/* Each of ranks 0 and 1 sends with one tag and receives with another. */
static void post(MPI_Request requests[2]) {
    MPI_Isend(&rank, 1, MPI_INT, 1 - rank, 1, WORLD, &requests[0]);
    MPI_Irecv(&word, 1, MPI_INT, 1 - rank, 2, WORLD, &requests[1]);
}

static void waitall(void) {
    MPI_Request requests[2];
    MPI_Status statuses[2];
    if (rank > 1) return;
    post(requests);
    MPI_Waitall(2, requests, statuses); /* waitall */
}

static void poll(int nap_us) {
    MPI_Request requests[2];
    MPI_Status statuses[2];
    if (rank > 1) return;
    post(requests);
    for (int done = 0; !done;) {
        MPI_Testall(2, requests, &done, statuses); /* testall */
        if (nap_us) usleep(nap_us);
    }
}

static void spin(void) { poll(0); }

static void nap(void) { poll(1000); }

static void probe(void) {
    for (int found = rank > 1; !found;)
        MPI_Iprobe(1 - rank, 0, WORLD, &found, MPI_STATUS_IGNORE); /* iprobe */
}

static void mismatch(void) {
    MPI_Comm pair;
    MPI_Comm_split(WORLD, rank < 2, 0, &pair);
    if (rank == 0) MPI_Barrier(pair); /* barrier */
    if (rank == 1) MPI_Bcast(&word, 1, MPI_INT, 0, pair);
}

/* The root leaves its broadcast, since MPI lets it. */
static void early_root(void) {
    MPI_Comm pair;
    MPI_Comm_split(WORLD, rank < 2, 0, &pair);
    if (rank == 0) MPI_Bcast(&word, 1, MPI_INT, 0, pair);
    if (rank == 1) MPI_Allreduce(MPI_IN_PLACE, &word, 1, MPI_INT, MPI_SUM, pair); /* unmet */
}

static void forgotten(void) {
    if (rank == 0) MPI_Recv(&word, 1, MPI_INT, 1, 0, WORLD, MPI_STATUS_IGNORE); /* forgotten */
}

static int send_late(MPI_Comm comm, int key, void *value, void *state) {
    gate("go");
    return MPI_Send(&word, 1, MPI_INT, 0, 0, WORLD);
}

/* Rank 1 sends from a callback in MPI_Finalize, as a library that cleans up does. */
static void cleans_up(void) {
    int key;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, send_late, &key, NULL);
    if (rank == 1) MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
    forgotten();
}

static void straggler(void) {
    if (rank == 1) gate("go");
    MPI_Allreduce(MPI_IN_PLACE, &word, 1, MPI_INT, MPI_SUM, WORLD);
}

/* Ranks 0 and 2 would be deadlocked if rank 1 could not send. */
static void any_source(void) {
    if (rank == 1) gate("go");
    int source = rank ? 0 : MPI_ANY_SOURCE;
    if (rank != 1) MPI_Recv(&word, 1, MPI_INT, source, 0, WORLD, MPI_STATUS_IGNORE);
    if (rank != 2) MPI_Send(&word, 1, MPI_INT, rank ? 0 : 2, 0, WORLD);
}

static void *send_later(void *unused) {
    gate("go");
    MPI_Send(&rank, 1, MPI_INT, 1 - rank, 7, WORLD);
    return unused;
}

static void helper_thread(void) {
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, send_later, NULL) == 0);
    receives();
    pthread_join(thread, NULL);
}

static pthread_barrier_t inside;

/* Holds its thread inside MPI_Wait, where it races with nothing in the library. */
static int linger(void *state, MPI_Status *status) {
    pthread_barrier_wait(&inside);
    gate("go");
    return MPI_SUCCESS;
}

static int release(void *state) { return MPI_SUCCESS; }

static int cancel(void *state, int complete) { return MPI_SUCCESS; }

static void *wait_for_ever(void *unused) {
    MPI_Request request;
    MPI_Status status;
    MPI_Grequest_start(linger, release, cancel, NULL, &request);
    MPI_Grequest_complete(request);
    MPI_Wait(&request, &status);
    return unused;
}

static void thread_level(void) {
    pthread_t threads[2];
    pthread_barrier_init(&inside, NULL, 2);
    for (int index = 0; index < 2; index++) {
        CHECK(pthread_create(&threads[index], NULL, wait_for_ever, NULL) == 0);
        pthread_barrier_wait(&inside);
    }
    pthread_join(threads[0], NULL);
}

/* Both poll for the other's message while they compute, and send their own afterwards. */
static void busy(void) {
    MPI_Request request;
    MPI_Irecv(&word, 1, MPI_INT, 1 - rank, 0, WORLD, &request);
    for (int done = 0; access("go", F_OK) != 0;) {
        for (volatile int step = 0; step < 300000; step++) continue;
        MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    }
    MPI_Send(&rank, 1, MPI_INT, 1 - rank, 0, WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void crash(void) {
    if (rank == 1) gate("go"), raise(SIGKILL);
    MPI_Barrier(WORLD);
}

static void aborts(void) {
    if (rank == 1) gate("go"), MPI_Abort(WORLD, 5); /* abort */
    MPI_Barrier(WORLD);
}

static void quits(void) {
    if (rank == 1) gate("go"), exit(0);
    MPI_Barrier(WORLD);
}

static void errs(void) {
    if (rank == 1) gate("go"), MPI_Send(&word, 1, MPI_INT, size, 0, WORLD); /* no such rank */
    MPI_Barrier(WORLD);
}

static void truncates(void) {
    int words[2] = {0};
    if (rank == 0) MPI_Send(words, 2, MPI_INT, 1, 0, WORLD);
    if (rank == 1) gate("go");
    if (rank == 1) MPI_Recv(words, 1, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE); /* short */
    MPI_Barrier(WORLD);
}

int main(int argc, char **argv) {
    int wanted = strcmp(argv[1], "helper_thread") ? MPI_THREAD_FUNNELED : MPI_THREAD_MULTIPLE;
    MPI_Init_thread(&argc, &argv, wanted, &word);
    rank = rank_in(WORLD), size = size_of(WORLD);
    MPI_Barrier(WORLD);
    CASE(receives);
    CASE(ring);
    CASE(large_sends);
    CASE(exchange);
    CASE(waitall);
    CASE(spin);
    CASE(nap);
    CASE(probe);
    CASE(mismatch);
    CASE(early_root);
    CASE(forgotten);
    CASE(cleans_up);
    CASE(straggler);
    CASE(any_source);
    CASE(helper_thread);
    CASE(thread_level);
    CASE(busy);
    CASE(crash);
    CASE(aborts);
    CASE(quits);
    CASE(errs);
    CASE(truncates);
    MPI_Finalize();
}
