// inlined [GATE]: calls MPI from a function that is inlined into another.
#include "common.h"

namespace grid {
template <typename T> __attribute__((always_inline)) inline void sum(T *value) {
    MPI_Allreduce(MPI_IN_PLACE, value, 1, MPI_INT, MPI_SUM, WORLD);
}

__attribute__((noinline)) int step(int value) {
    sum(&value);
    return value + 1;
}
}  // namespace grid

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    CHECK(grid::step(1) == size_of(WORLD) + 1);
    if (argc > 1) gate(argv[1]);
    MPI_Finalize();
}
