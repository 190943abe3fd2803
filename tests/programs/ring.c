/* ring [LAPS [BYTES [GATE]]]: each rank sends LAPS messages to the next, and receives as many.
 * With GATE, the ranks stop at that gate before they finalize. */
#include "common.h"

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    int laps = argc > 1 ? atoi(argv[1]) : 10, bytes = argc > 2 ? atoi(argv[2]) : 100;
    int rank = rank_in(WORLD), size = size_of(WORLD);
    char *out = calloc(bytes + 1, 1), *in = calloc(bytes + 1, 1);
    for (int lap = 0; lap < laps; lap++) {
        MPI_Request request;
        MPI_Irecv(in, bytes, MPI_BYTE, (rank + size - 1) % size, 0, WORLD, &request);
        MPI_Send(out, bytes, MPI_BYTE, (rank + 1) % size, 0, WORLD);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    MPI_Barrier(WORLD);
    if (argc > 3) gate(argv[3]);
    if (rank == 0) printf("%d laps of %d ranks\n", laps, size);
    MPI_Finalize();
    return 0;
}
