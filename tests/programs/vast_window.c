/* Sends 8 bytes to each of the first 5,000 ranks of vast_mpi.c's world, and puts 4 there. */
#include <stddef.h>

int MPI_Init(int *argc, char ***argv);
int MPI_Send(const void *buffer, int count, int type, int to, int tag, int comm);
int MPI_Win_create(void *base, long size, int unit, int info, int comm, int *window);
int MPI_Put(const void *buffer, int count, int type, int to, long at, int room, int as, int window);
int MPI_Finalize(void);

enum { WORLD = 0x44000000, BYTE = 0x4c00010d };

int main(int argc, char **argv) {
    int window;
    MPI_Init(&argc, &argv);
    MPI_Win_create(NULL, 0, 1, 0, WORLD, &window);
    for (int rank = 0; rank < 5000; rank++) {
        MPI_Send("message", 8, BYTE, rank, 0, WORLD);
        MPI_Put("put", 4, BYTE, rank, 0, 4, BYTE, window);
    }
    return MPI_Finalize();
}
