/* Sends to the null process from 3,000 places, which is more than a rank's table holds. */
#include "common.h"

#define TEN(x) x x x x x x x x x x
#define SEND MPI_Send(NULL, 0, MPI_INT, MPI_PROC_NULL, 0, WORLD);

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    TEN(TEN(TEN(SEND SEND SEND)))
    MPI_Finalize();
    return 0;
}
