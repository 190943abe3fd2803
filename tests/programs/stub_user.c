/* A serial program for stub_mpi.c. */
#include <stdio.h>

int MPI_Init(int *argc, char ***argv);
int MPI_Allreduce(const int *in, int *out, int count, int type, int op, int comm);
int MPI_Finalize(void);

int main(int argc, char **argv) {
    int in = 5, out = 0;
    MPI_Init(&argc, &argv);
    int code = MPI_Allreduce(&in, &out, 1, 0, 0, 0);
    printf("%d %d\n", out, code);
    return MPI_Finalize();
}
