// An error handler whose exception has to pass through the wrapper.
#include <mpi.h>

#include <cstdio>

static void raise(MPI_Comm *, int *code, ...) { throw *code; }

int main() {
    MPI_Errhandler handler;
    MPI_Init(nullptr, nullptr);
    MPI_Comm_create_errhandler(raise, &handler);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
    try {
        MPI_Send(nullptr, 0, MPI_BYTE, 99, 0, MPI_COMM_WORLD);
    } catch (int) {
        std::puts("caught");
    }
    MPI_Barrier(MPI_COMM_WORLD);
    return MPI_Finalize();
}
