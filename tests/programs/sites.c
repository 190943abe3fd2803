/* sites LIBRARY: two ranks call MPI from several places, one of them in a library loaded late. */
#include <dlfcn.h>

#include "common.h"

static void exchange(int peer) {
    int out[3] = {0}, in[3];
    MPI_Request request;
    MPI_Irecv(in, 3, MPI_INT, peer, 0, WORLD, &request); /* the receive */
    MPI_Send(out, 3, MPI_INT, peer, 0, WORLD);           /* the send */
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    int rank = rank_in(WORLD);
    for (int i = 0; i < 5; i++) exchange(i < 3 ? 1 - rank : rank);
    MPI_Barrier(WORLD); /* in main */
    void (*library_barrier)(void) = dlsym(dlopen(argv[1], RTLD_NOW), "library_barrier");
    for (int i = 0; i < 2; i++) library_barrier();
    MPI_Finalize();
    return 0;
}
