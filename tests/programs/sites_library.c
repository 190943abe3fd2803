/* A shared library that calls MPI for sites.c. */
#include "common.h"

void library_barrier(void) {
    MPI_Barrier(WORLD); /* in the library */
}
