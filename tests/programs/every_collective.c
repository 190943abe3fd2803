/* Calls every collective on three ranks, blocking, non-blocking and persistent, and keeps books. */
#include "books.h"

enum { RANKS = 3, ROOT = 1, N = 5, ROOM = 256, SPACING = 32 };
static int out[ROOM], in[ROOM], rank;

/* Before version 5, Open MPI has persistent collectives as an extension. */
#ifndef MOST_OF_MPI_4
#include <mpi-ext.h>
#define INIT(name) MPIX_##name##_init
#define MPI_Barrier_init MPIX_Barrier_init
#else
#define INIT(name) SIZED(name##_init)
#endif

#define PERSISTENT(name, sent, received, ...)                                    \
    BOOKED(name##_init, INIT(name), 0, 0, __VA_ARGS__, MPI_INFO_NULL, &request); \
    MOVE(Start, (sent) * INT, (received) * INT, &request);                       \
    CALL(Wait, &request, MPI_STATUS_IGNORE);                                     \
    CALL(Request_free, &request)

/* `sent` and `received` are in ints. */
#define FORMS(name, immediate, sent, received, ...)                            \
    do {                                                                       \
        MPI_Request request;                                                   \
        BIG(name, (sent) * INT, (received) * INT, __VA_ARGS__);                \
        BIG(immediate, (sent) * INT, (received) * INT, __VA_ARGS__, &request); \
        CALL(Wait, &request, MPI_STATUS_IGNORE);                               \
        PERSISTENT(name, sent, received, __VA_ARGS__);                         \
    } while (0)

#define OUT(n) out, n, MPI_INT
#define IN(n) in, n, MPI_INT

static const Count counts[RANKS] = {2, 4, 7}, total = 13;
static const Displacement places[RANKS] = {0, SPACING, 2 * SPACING};

static void barriers(void) {
    MPI_Request request;
    CALL(Barrier, WORLD);
    CALL(Ibarrier, WORLD, &request);
    CALL(Wait, &request, MPI_STATUS_IGNORE);
    CALL(Barrier_init, WORLD, MPI_INFO_NULL, &request);
    CALL(Start, &request);
    CALL(Wait, &request, MPI_STATUS_IGNORE);
    CALL(Request_free, &request);
}

static void rooted(void) {
    int root = rank == ROOT, mine = counts[rank];
    FORMS(Bcast, Ibcast, root * N, !root * N, IN(N), ROOT, WORLD);
    FORMS(Reduce, Ireduce, N, root * N, out, IN(N), MPI_SUM, ROOT, WORLD);
    FORMS(Gather, Igather, N, root * N * RANKS, OUT(N), IN(N), ROOT, WORLD);
    FORMS(Scatter, Iscatter, root * N * RANKS, N, OUT(N), IN(N), ROOT, WORLD);
    FORMS(Gatherv, Igatherv, mine, root * total, OUT(mine), in, counts, places, MPI_INT, ROOT,
          WORLD);
    FORMS(Scatterv, Iscatterv, root * total, mine, out, counts, places, MPI_INT, IN(mine), ROOT,
          WORLD);
}

static void reductions(void) {
    FORMS(Allreduce, Iallreduce, N, N, out, IN(N), MPI_SUM, WORLD);
    FORMS(Scan, Iscan, N, N, out, IN(N), MPI_SUM, WORLD);
    FORMS(Exscan, Iexscan, N, rank ? N : 0, out, IN(N), MPI_SUM, WORLD);
    FORMS(Reduce_scatter, Ireduce_scatter, total, counts[rank], out, IN(counts), MPI_SUM, WORLD);
    FORMS(Reduce_scatter_block, Ireduce_scatter_block, N * RANKS, N, out, IN(N), MPI_SUM, WORLD);
}

static void everyone_to_everyone(void) {
    /* Each rank sends counts[r] to rank r. In the w form rank 2 gets pairs of ints. */
    const Count mine = counts[rank], from_each[RANKS] = {mine, mine, mine};
    const Displacement offsets[RANKS] = {0, SPACING * INT, 2 * SPACING * INT};
    const MPI_Datatype types[RANKS] = {MPI_INT, MPI_INT, MPI_2INT};
    const MPI_Datatype my_types[RANKS] = {types[rank], types[rank], types[rank]};
    FORMS(Allgather, Iallgather, N, N * RANKS, OUT(N), IN(N), WORLD);
    FORMS(Allgatherv, Iallgatherv, mine, total, OUT(mine), in, counts, places, MPI_INT, WORLD);
    FORMS(Alltoall, Ialltoall, N * RANKS, N * RANKS, OUT(N), IN(N), WORLD);
    FORMS(Alltoallv, Ialltoallv, total, mine * RANKS, out, counts, places, MPI_INT, in, from_each,
          places, MPI_INT, WORLD);
    FORMS(Alltoallw, Ialltoallw, total + counts[2], mine * RANKS * (rank == 2 ? 2 : 1), out, counts,
          offsets, types, in, from_each, offsets, my_types, WORLD);
}

/* Every rank sends to the ranks above it, so the two degrees differ on the first and the last. */
static void neighbourhoods(void) {
    const int all[RANKS] = {0, 1, 2}, weights[RANKS] = {1, 1, 1};
    const int sources = rank, targets = RANKS - 1 - rank;
    /* Entries past a rank's degree are not its neighbours', and must not be summed. */
    const Count each[RANKS] = {N, N, N};
    const MPI_Aint offsets[RANKS] = {0, SPACING * INT, 2 * SPACING * INT};
    const MPI_Datatype types[RANKS] = {MPI_2INT, MPI_2INT, MPI_2INT};
    MPI_Comm graph;
    CALL(Dist_graph_create_adjacent, WORLD, sources, all, weights, targets, all + rank + 1, weights,
         MPI_INFO_NULL, 0, &graph);
    FORMS(Neighbor_allgather, Ineighbor_allgather, targets ? N : 0, N * sources, OUT(N), IN(N),
          graph);
    FORMS(Neighbor_allgatherv, Ineighbor_allgatherv, targets ? N : 0, N * sources, OUT(N), in, each,
          places, MPI_INT, graph);
    FORMS(Neighbor_alltoall, Ineighbor_alltoall, N * targets, N * sources, OUT(N), IN(N), graph);
    FORMS(Neighbor_alltoallv, Ineighbor_alltoallv, N * targets, N * sources, out, each, places,
          MPI_INT, in, each, places, MPI_INT, graph);
    FORMS(Neighbor_alltoallw, Ineighbor_alltoallw, 2 * N * targets, 2 * N * sources, out, each,
          offsets, types, in, each, offsets, types, graph);
    CALL(Comm_free, &graph);
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    CHECK(size_of(WORLD) == RANKS);
    rank = rank_in(WORLD);
    barriers();
    rooted();
    reductions();
    everyone_to_everyone();
    neighbourhoods();
    save_books(rank);
    MPI_Finalize();
    return 0;
}
