/* Times reading our counters through MPI_T, with a handle open on each of the application's. */
#include <mpi.h>
#include <spc.h>

#include "api.h"

static MPI_T_pvar_session session;

static int index_of(const char *counter, int class) {
    char name[100];
    int index;
    snprintf(name, sizeof name, "runtime_spc_%s", counter);
    if (MPI_T_pvar_get_index(name, class, &index) != MPI_SUCCESS) exit(1);
    return index;
}

static MPI_T_pvar_handle started(const char *counter, int class) {
    MPI_T_pvar_handle handle;
    int count;
    MPI_T_pvar_handle_alloc(session, index_of(counter, class), NULL, &handle, &count);
    MPI_T_pvar_start(session, handle);
    return handle;
}

int main(void) {
    static MPI_T_pvar_handle sums[COUNTERS];
    unsigned long long value;
    int provided;
    MPI_Init(NULL, NULL);
    MPI_T_init_thread(MPI_THREAD_SINGLE, &provided);
    MPI_T_pvar_session_create(&session);
    MPI_T_pvar_handle sends = started("OMPI_SPC_SEND", MPI_T_PVAR_CLASS_COUNTER);
    MEASURE("pvar", MPI_T_pvar_read(session, sends, &value));

    for (int i = 0; i < COUNTERS; i++) {
        spc_sum(name_of(i), NULL);
        sums[i] = started(name_of(i), MPI_T_PVAR_CLASS_COUNTER);
    }
    MPI_T_pvar_handle largest = started("SPC_MAX_MESSAGE_SIZE", MPI_T_PVAR_CLASS_HIGHWATERMARK);
    MEASURE("many_pvars", MPI_T_pvar_read(session, sums[i % COUNTERS], &value));
    MEASURE("watermark_pvar", MPI_T_pvar_read(session, largest, &value));
    MPI_T_pvar_session_free(&session);
    MPI_T_finalize();
    return MPI_Finalize();
}
