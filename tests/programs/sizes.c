/* sizes BYTES...: rank 1 posts a receive for each size, then rank 0 sends them. Then each size is
 * broadcast to the world, and to MPI_COMM_SELF. */
#include "common.h"

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    int rank = rank_in(WORLD);
    MPI_Request requests[argc];
    char *buffers[argc];
    for (int i = 1; i < argc; i++) {
        buffers[i] = calloc(atoi(argv[i]) + 1, 1);
        if (rank == 1) MPI_Irecv(buffers[i], atoi(argv[i]), MPI_BYTE, 0, i, WORLD, &requests[i]);
    }
    for (int i = 1; i < argc; i++) {
        if (rank == 0) MPI_Send(buffers[i], atoi(argv[i]), MPI_BYTE, 1, i, WORLD);
        if (rank == 1) MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
    }
    for (int i = 1; i < argc; i++) {
        MPI_Bcast(buffers[i], atoi(argv[i]), MPI_BYTE, 0, WORLD);
        MPI_Bcast(buffers[i], atoi(argv[i]), MPI_BYTE, 0, MPI_COMM_SELF);
    }
    MPI_Finalize();
    return 0;
}
