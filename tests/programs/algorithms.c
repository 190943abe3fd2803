/* algorithms: runs each blocking collective twice with small messages and once with large ones,
 * the second time in place where that leaves the algorithm alone, and checks some results. */
#include "common.h"

enum { RANKS = 4, SMALL = 64, LARGE = 16384 };
static int out[RANKS * LARGE], in[RANKS * LARGE];

static void run(int count, int in_place) {
    int rank = rank_in(WORLD), size = size_of(WORLD), counts[RANKS], places[RANKS];
    int at_root = in_place && rank == 0;
    for (int i = 0; i < size; i++) counts[i] = count, places[i] = i * count;
    for (int i = 0; i < size * count; i++) in[i] = out[i] = rank + 1;

    MPI_Allreduce(in_place ? MPI_IN_PLACE : out, in, count, MPI_INT, MPI_SUM, WORLD);
    CHECK(in[count - 1] == size * (size + 1) / 2);
    in[count - 1] = rank + 7;
    MPI_Bcast(in, count, MPI_INT, 0, WORLD);
    CHECK(in[count - 1] == 7);
    MPI_Reduce(out, in, count, MPI_INT, MPI_MAX, 0, WORLD);
    CHECK(rank != 0 || in[count - 1] == size);
    MPI_Scan(out, in, count, MPI_INT, MPI_SUM, WORLD);
    MPI_Exscan(out, in, count, MPI_INT, MPI_SUM, WORLD);
    MPI_Reduce_scatter(out, in, counts, MPI_INT, MPI_SUM, WORLD);
    MPI_Reduce_scatter_block(out, in, count, MPI_INT, MPI_SUM, WORLD);
    MPI_Gather(at_root ? MPI_IN_PLACE : out, at_root ? 0 : count, MPI_INT, in, count, MPI_INT, 0, WORLD);
    MPI_Scatter(out, count, MPI_INT, at_root ? MPI_IN_PLACE : in, at_root ? 0 : count, MPI_INT, 0, WORLD);
    MPI_Allgather(out, count, MPI_INT, in, count, MPI_INT, WORLD);
    MPI_Allgatherv(out, count, MPI_INT, in, counts, places, MPI_INT, WORLD);
    MPI_Alltoall(out, count, MPI_INT, in, count, MPI_INT, WORLD);
    MPI_Alltoallv(out, counts, places, MPI_INT, in, counts, places, MPI_INT, WORLD);
    CHECK(in[size * count - 1] == size);
    MPI_Barrier(WORLD);
}

int main(int argc, char **argv) {
    MPI_Init(NULL, NULL);
    CHECK(size_of(WORLD) <= RANKS);
    if (argc == 1) {
        run(SMALL, 0);
        run(SMALL, 1);
        run(LARGE, 1);
    } else if (!strcmp(argv[1], "in_place")) {
        int counts[RANKS] = {LARGE, LARGE}, places[RANKS] = {0, LARGE};
        MPI_Alltoall(MPI_IN_PLACE, 0, MPI_INT, in, SMALL, MPI_INT, WORLD);
        MPI_Alltoallv(MPI_IN_PLACE, NULL, NULL, MPI_INT, in, counts, places, MPI_INT, WORLD);
    } else {
        for (int i = 1; i < argc; i++) MPI_Bcast(in, atoi(argv[i]), MPI_BYTE, 0, WORLD);
    }
    return MPI_Finalize();
}
