/* The same two-rank program as twin.cpp, twin.F90 and twin.py. */
#include "common.h"

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    int rank = rank_in(WORLD), peer = 1 - rank, out[10] = {0}, in[10], sum = rank + 1;
    MPI_Request requests[2];
    MPI_Status statuses[2];
    MPI_Comm reversed;
    for (int i = 0; i < 3; i++) {
        MPI_Irecv(in, 10, MPI_INT, peer, 0, WORLD, &requests[0]);
        MPI_Isend(out, 4, MPI_INT, peer, 0, WORLD, &requests[1]);
        MPI_Waitall(2, requests, statuses);
    }
    MPI_Comm_split(WORLD, 0, peer, &reversed);
    MPI_Sendrecv(out, 5, MPI_INT, rank, 0, in, 10, MPI_INT, rank, 0, reversed, MPI_STATUS_IGNORE);
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, WORLD);
    MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, in, 2, MPI_INT, WORLD);
    MPI_Barrier(WORLD);
    if (rank == 0) printf("%d\n", sum);
    MPI_Finalize();
    return 0;
}
