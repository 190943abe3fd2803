/* What the C test programs share. */
#ifndef COMMON_H
#define COMMON_H

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD

/* Open MPI 5 calls itself MPI 3.1, and lacks only the large counts of MPI 4. */
#if MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5
#define MOST_OF_MPI_4
#endif

#define CHECK(condition)                                                    \
    do {                                                                    \
        if (!(condition)) {                                                 \
            fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition); \
            exit(99);                                                       \
        }                                                                   \
    } while (0)

/* In main: calls the function if the first argument is its name. */
#define CASE(function) \
    if (!strcmp(argv[1], #function)) function()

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

/* Prints the name, then idles outside MPI until the test makes a file of that name. */
static inline void gate(const char *name) {
    printf("%s\n", name);
    fflush(stdout);
    while (access(name, F_OK) != 0) usleep(5000);
}

#endif
