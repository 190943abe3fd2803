/* What the C test programs with MPI share. */
#ifndef COMMON_H
#define COMMON_H

#include <mpi.h>

#include "plain.h"

#define WORLD MPI_COMM_WORLD

/* Open MPI 5 calls itself MPI 3.1, and lacks only the large counts of MPI 4. */
#if MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5
#define MOST_OF_MPI_4
#endif

static inline int rank_in(MPI_Comm comm) {
    int rank;
    MPI_Comm_rank(comm, &rank);
    return rank;
}

static inline int size_of(MPI_Comm comm) {
    int size;
    MPI_Comm_size(comm, &size);
    return size;
}

#endif
