/* restless: a rank that changes its counters as fast as it can, until the file `stop` appears.
 * It is nearly always in MPI, in calls of a few milliseconds. */
#include <spc.h>

#include "common.h"

static spc_counter twins;

/* Both halves of the counter stay equal, and each step changes all its bytes. */
static int churn(MPI_Comm comm, int key, void *extra, void *in, void *out, int *copied) {
    static uint32_t half;
    for (int step = 0; step < 100000; step++) {
        half = (half + 0x01010101) & 0x7fffffff;
        spc_set(twins, half * 0x100000001);
    }
    *copied = 0;
    return MPI_SUCCESS;
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm copy;
    int key;
    twins = spc_gauge("twins", "");
    MPI_Comm_create_keyval(churn, MPI_COMM_NULL_DELETE_FN, &key, NULL);
    MPI_Comm_set_attr(WORLD, key, NULL);
    puts("started");
    fflush(stdout);
    while (access("stop", F_OK) != 0) {
        MPI_Comm_dup(WORLD, &copy);
        MPI_Comm_free(&copy);
    }
    MPI_Finalize();
    return 0;
}
