/* named_sections NAME...: passes three times through a section of each name. Each pass of the n-th
 * declares 4^n thousand operations and 8,000 bytes, and holds a barrier. */
#include "common.h"
#include "spc.h"

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    for (int pass = 0; pass < 3; pass++) {
        for (int n = 1; n < argc; n++) {
            spc_begin(argv[n]);
            spc_declare(1000.0 * (1 << 2 * n), 8000);
            usleep(1000 * n);
            MPI_Barrier(WORLD);
            spc_end(argv[n]);
        }
    }
    MPI_Finalize();
    return 0;
}
