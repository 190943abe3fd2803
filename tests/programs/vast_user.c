/* Sends 8 bytes to every rank of vast_mpi.c's world, twice. */
int MPI_Init(int *argc, char ***argv);
int MPI_Comm_size(int comm, int *size);
int MPI_Send(const void *buffer, int count, int type, int to, int tag, int comm);
int MPI_Finalize(void);

enum { WORLD = 0x44000000, BYTE = 0x4c00010d };

int main(int argc, char **argv) {
    int size;
    MPI_Init(&argc, &argv);
    MPI_Comm_size(WORLD, &size);
    for (int i = 0; i < 2 * size; i++) MPI_Send("message", 8, BYTE, i % size, 0, WORLD);
    return MPI_Finalize();
}
