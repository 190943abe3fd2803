/* Heat diffusion on a grid that is cut into strips, one for each rank.
 *
 *     mpicc -g -O2 halo.c -o halo
 *     spc-top run --live -- mpirun -n 4 ./halo --imbalance 0.5 --seconds 60
 *
 * The last rank's strip is taller than the others by the fraction `--imbalance`, so they wait
 * for it. The run ends after `--seconds` or `--steps`, whichever comes first.
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { COLUMNS = 1024, ROWS = 256, STEPS_PER_CHECK = 10, MAX_IMBALANCE = 100 };

typedef double Row[COLUMNS];

struct options {
    double imbalance, seconds, steps;
};

static int parse(int argc, char **argv, struct options *options) {
    for (int i = 1; i < argc; i += 2) {
        double *value = !strcmp(argv[i], "--imbalance") ? &options->imbalance
                        : !strcmp(argv[i], "--seconds") ? &options->seconds
                        : !strcmp(argv[i], "--steps")   ? &options->steps
                                                        : NULL;
        if (!value || i + 1 == argc) return 0;
        char *end;
        *value = strtod(argv[i + 1], &end);
        if (end == argv[i + 1] || *end || !(*value >= 0)) return 0;
    }
    return options->imbalance <= MAX_IMBALANCE;
}

/* Rows 0 and `rows + 1` are the halo: copies of the neighbours' outermost rows. */
static void exchange(Row *grid, int rows, int above, int below) {
    MPI_Request requests[2];
    MPI_Status statuses[2];
    MPI_Irecv(grid[0], COLUMNS, MPI_DOUBLE, above, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Irecv(grid[rows + 1], COLUMNS, MPI_DOUBLE, below, 1, MPI_COMM_WORLD, &requests[1]);
    MPI_Send(grid[1], COLUMNS, MPI_DOUBLE, above, 1, MPI_COMM_WORLD);
    MPI_Send(grid[rows], COLUMNS, MPI_DOUBLE, below, 0, MPI_COMM_WORLD);
    MPI_Waitall(2, requests, statuses);
}

/* Returns the sum of the squared changes. */
static double relax(Row *from, Row *to, int rows) {
    double residual = 0;
    for (int y = 1; y <= rows; y++) {
        for (int x = 1; x < COLUMNS - 1; x++) {
            to[y][x] = (from[y - 1][x] + from[y + 1][x] + from[y][x - 1] + from[y][x + 1]) / 4;
            residual += (to[y][x] - from[y][x]) * (to[y][x] - from[y][x]);
        }
    }
    return residual;
}

/* A warm plate with one hot edge. */
static Row *new_grid(int rows) {
    Row *grid = malloc((rows + 2) * sizeof(Row));
    if (!grid) MPI_Abort(MPI_COMM_WORLD, 1);
    for (int y = 0; y < rows + 2; y++) {
        for (int x = 0; x < COLUMNS; x++) grid[y][x] = x == 0 ? 100 : 20;
    }
    return grid;
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    int rank, size;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);

    struct options options = {.imbalance = 0.5, .seconds = 10, .steps = 1e18};
    if (!parse(argc, argv, &options)) {
        if (rank == 0) {
            fprintf(stderr, "usage: halo [--imbalance 0..%d] [--seconds S] [--steps N]\n",
                    MAX_IMBALANCE);
        }
        MPI_Finalize();
        return 2;
    }

    int rows = rank == size - 1 ? ROWS * (1 + options.imbalance) : ROWS;
    int above = rank > 0 ? rank - 1 : MPI_PROC_NULL;
    int below = rank < size - 1 ? rank + 1 : MPI_PROC_NULL;
    Row *grids[2] = {new_grid(rows), new_grid(rows)};

    /* The residual, and how many ranks are out of time: summed, so that all stop together. */
    double sums[2] = {0, 0}, start = MPI_Wtime();
    long step = 0;
    while (step < options.steps && sums[1] == 0) {
        exchange(grids[step % 2], rows, above, below);
        double residual = relax(grids[step % 2], grids[(step + 1) % 2], rows);
        if (++step % STEPS_PER_CHECK == 0) {
            double mine[2] = {residual, MPI_Wtime() - start > options.seconds};
            MPI_Allreduce(mine, sums, 2, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
        }
    }

    if (rank == 0) printf("%ld steps on %d ranks, residual %.6g\n", step, size, sums[0]);
    free(grids[0]);
    free(grids[1]);
    MPI_Finalize();
    return 0;
}
