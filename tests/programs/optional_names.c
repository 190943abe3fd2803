/* Asks, as portable programs do, whether its MPI has functions that came with MPI 4. */
#define _GNU_SOURCE
#include <dlfcn.h>

#include "common.h"

#if MPI_VERSION < 4
int MPI_Send_c(const void *, MPI_Count, MPI_Datatype, int, int, MPI_Comm);
int MPI_Parrived(MPI_Request, int, int *);
#endif
#pragma weak MPI_Send_c
#pragma weak MPI_Parrived

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    printf("weak: %d %d\n", MPI_Send_c != NULL, MPI_Parrived != NULL);
    printf("dlsym: %d\n", dlsym(RTLD_DEFAULT, "MPI_Isendrecv") != NULL);
    MPI_Finalize();
    return 0;
}
