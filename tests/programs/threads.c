/* threads WAVES THREADS CALLS: waves of threads that use MPI all at once. Each thread sends CALLS
 * messages to its own rank, asks the time as often, and exchanges one message with the other rank.
 * The main thread completes one receive that each of the others posted. */
#include <pthread.h>

#include "common.h"

enum { MAX_THREADS = 200 };
static int rank, calls, late_values[MAX_THREADS];
static MPI_Request late[MAX_THREADS];
static pthread_barrier_t start;

static void *work(void *argument) {
    int tag = (long)argument, out[2] = {0}, in[2];
    pthread_barrier_wait(&start);
    for (int i = 0; i < calls; i++) {
        MPI_Request request;
        MPI_Irecv(in, 2, MPI_INT, 0, tag, MPI_COMM_SELF, &request);
        MPI_Send(out, 2, MPI_INT, 0, tag, MPI_COMM_SELF);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        MPI_Wtime();
    }
    MPI_Irecv(&late_values[tag], 1, MPI_INT, 1 - rank, tag, WORLD, &late[tag]);
    MPI_Send(out, 1, MPI_INT, 1 - rank, tag, WORLD);
    return NULL;
}

int main(int argc, char **argv) {
    int provided, waves = atoi(argv[1]), count = atoi(argv[2]);
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
    CHECK(provided == MPI_THREAD_MULTIPLE && count <= MAX_THREADS);
    rank = rank_in(WORLD);
    calls = atoi(argv[3]);
    pthread_barrier_init(&start, NULL, count);
    while (waves-- > 0) {
        pthread_t threads[MAX_THREADS];
        MPI_Status statuses[MAX_THREADS];
        for (long i = 1; i < count; i++) CHECK(!pthread_create(&threads[i], NULL, work, (void *)i));
        work(0);
        for (int i = 1; i < count; i++) pthread_join(threads[i], NULL);
        MPI_Waitall(count, late, statuses);
    }
    MPI_Finalize();
    return 0;
}
