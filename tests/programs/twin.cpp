// The same two-rank program as twin.c. MPI starts before main, and ends after it.
#include <mpi.h>

#include <iostream>

namespace solver {

struct Environment {
    Environment() { MPI_Init(nullptr, nullptr); }
    ~Environment() { MPI_Finalize(); }
} environment;

template <typename T>
T total(T value) {
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    return value;
}

}  // namespace solver

int main() {
    int rank, out[10] = {}, in[10];
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    int peer = 1 - rank;
    MPI_Request requests[2];
    MPI_Status statuses[2];
    MPI_Comm reversed;
    for (int i = 0; i < 3; i++) {
        MPI_Irecv(in, 10, MPI_INT, peer, 0, MPI_COMM_WORLD, &requests[0]);
        MPI_Isend(out, 4, MPI_INT, peer, 0, MPI_COMM_WORLD, &requests[1]);
        MPI_Waitall(2, requests, statuses);
    }
    MPI_Comm_split(MPI_COMM_WORLD, 0, peer, &reversed);
    MPI_Sendrecv(out, 5, MPI_INT, rank, 0, in, 10, MPI_INT, rank, 0, reversed, MPI_STATUS_IGNORE);
    int sum = solver::total(rank + 1);
    MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, in, 2, MPI_INT, MPI_COMM_WORLD);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0) std::cout << sum << '\n';
}
