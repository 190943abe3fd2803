/* A library with one call site. */
#include <mpi.h>

void barrier(void) { MPI_Barrier(MPI_COMM_WORLD); }
