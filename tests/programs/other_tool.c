/* Another PMPI tool, to be preloaded beside spc. It prints how many sends it saw. */
#include "common.h"

static int sends;

int MPI_Send(const void *buffer, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm) {
    sends++;
    return PMPI_Send(buffer, count, type, to, tag, comm);
}

int MPI_Finalize(void) {
    printf("the other tool saw %d sends\n", sends);
    return PMPI_Finalize();
}
