/* One parent spawns two children, and then one more. Each child is sent 12 bytes. */
#include "common.h"

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm parent, children[2];
    int values[3] = {0};
    MPI_Comm_get_parent(&parent);
    if (parent != MPI_COMM_NULL) {
        MPI_Recv(values, 3, MPI_INT, 0, 0, parent, MPI_STATUS_IGNORE);
        MPI_Barrier(parent);
        MPI_Comm_disconnect(&parent);
    } else {
        MPI_Comm_spawn(argv[0], MPI_ARGV_NULL, 2, MPI_INFO_NULL, 0, WORLD, &children[0],
                       MPI_ERRCODES_IGNORE);
        MPI_Comm_spawn_multiple(1, argv, MPI_ARGVS_NULL, (int[]){1}, (MPI_Info[]){MPI_INFO_NULL}, 0,
                                WORLD, &children[1], MPI_ERRCODES_IGNORE);
        for (int i = 0; i < 3; i++) MPI_Send(values, 3, MPI_INT, i % 2, 0, children[i / 2]);
        for (int i = 0; i < 2; i++) MPI_Barrier(children[i]);
        for (int i = 0; i < 2; i++) MPI_Comm_disconnect(&children[i]);
    }
    MPI_Finalize();
    return 0;
}
