/* Two ranks exchange 45 messages of 1 KiB and stop at the gate "deadlock". Then each receives from
 * the other, for ever. */
#include "common.h"

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    int other = 1 - rank_in(WORLD);
    static char out[1024], in[1024];
    for (int lap = 0; lap < 45; lap++)
        MPI_Sendrecv(out, sizeof out, MPI_BYTE, other, 0, in, sizeof in, MPI_BYTE, other, 0, WORLD,
                     MPI_STATUS_IGNORE);
    gate("deadlock");
    MPI_Recv(in, 1, MPI_BYTE, other, 7, WORLD, MPI_STATUS_IGNORE);
    MPI_Finalize();
    return 0;
}
