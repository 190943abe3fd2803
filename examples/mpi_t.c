/* Measures one phase of a program through MPI's standard tool interface.
 *
 *     mpicc -o mpi_t examples/mpi_t.c
 *     spc-top run -- mpirun -n 2 ./mpi_t
 *
 * It needs no header or library of spc's, and says so if it runs without it. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

static const struct {
    const char *name;
    int class;
} PVARS[] = {
    {"runtime_spc_OMPI_SPC_SENDRECV", MPI_T_PVAR_CLASS_COUNTER},
    {"runtime_spc_OMPI_SPC_BYTES_SENT_USER", MPI_T_PVAR_CLASS_AGGREGATE},
    {"runtime_spc_OMPI_SPC_P2P_MESSAGE_SIZE", MPI_T_PVAR_CLASS_COUNTER}, /* An array of bins. */
    {"runtime_spc_SPC_MAX_MESSAGE_SIZE", MPI_T_PVAR_CLASS_HIGHWATERMARK},
    {"runtime_spc_SPC_MPI_TIME", MPI_T_PVAR_CLASS_TIMER}, /* In microseconds. */
};
enum { PVAR_COUNT = sizeof PVARS / sizeof *PVARS, MOST_BYTES = 100000 };

static void pass_around(int bytes) {
    static char out[MOST_BYTES], in[MOST_BYTES];
    int rank, size;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Sendrecv(out, bytes, MPI_BYTE, (rank + 1) % size, 0, in, bytes, MPI_BYTE,
                 (rank + size - 1) % size, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

int main(int argc, char **argv) {
    int provided, rank, counts[PVAR_COUNT];
    MPI_T_pvar_session session;
    MPI_T_pvar_handle handles[PVAR_COUNT];
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_T_init_thread(MPI_THREAD_SINGLE, &provided);
    MPI_T_pvar_session_create(&session);
    for (int i = 0; i < PVAR_COUNT; i++) {
        int index;
        if (MPI_T_pvar_get_index(PVARS[i].name, PVARS[i].class, &index) != MPI_SUCCESS) {
            fprintf(stderr, "There is no pvar %s. Is libspc.so preloaded?\n", PVARS[i].name);
            MPI_Abort(MPI_COMM_WORLD, 1);
        }
        MPI_T_pvar_handle_alloc(session, index, NULL, &handles[i], &counts[i]);
    }

    pass_around(MOST_BYTES); /* The handles are not started yet, so they don't see this. */
    MPI_T_pvar_start(session, MPI_T_PVAR_ALL_HANDLES);
    for (int bytes = 5; bytes < MOST_BYTES; bytes *= 10) pass_around(bytes);
    MPI_T_pvar_stop(session, MPI_T_PVAR_ALL_HANDLES);

    for (int i = 0; i < PVAR_COUNT && rank == 0; i++) {
        unsigned long long *values = calloc(counts[i], sizeof *values);
        MPI_T_pvar_read(session, handles[i], values);
        printf("%s", PVARS[i].name);
        for (int j = 0; j < counts[i]; j++) printf(" %llu", values[j]);
        printf("\n");
        free(values);
    }
    MPI_T_pvar_session_free(&session);
    MPI_T_finalize();
    return MPI_Finalize();
}
