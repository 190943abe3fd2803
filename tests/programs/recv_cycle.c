/* After one barrier, each rank waits for a message from the next. None ever comes. */
#include "common.h"

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    int next = (rank_in(WORLD) + 1) % size_of(WORLD), value;
    MPI_Barrier(WORLD);
    puts("waiting");
    fflush(stdout);
    MPI_Recv(&value, 1, MPI_INT, next, 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Finalize();
    return 0;
}
