/* exchange STEPS: each step is ten events of a rank's timeline, with one message to itself. */
#include <mpi.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    int rank;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (long step = atol(argv[1]); step > 0; step--) {
        double sent = step, received;
        MPI_Request request;
        MPI_Irecv(&received, 1, MPI_DOUBLE, rank, step % 8, MPI_COMM_WORLD, &request);
        MPI_Send(&sent, 1, MPI_DOUBLE, rank, step % 8, MPI_COMM_WORLD);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        if (step % 3 == 0)
            MPI_Allreduce(&sent, &received, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_SELF);
    }
    return MPI_Finalize();
}
