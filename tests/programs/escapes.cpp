// escapes throw|jump: an error handler leaves three calls of MPI_Send without returning.
#define OMPI_SKIP_MPICXX
#define MPICH_SKIP_MPICXX
#include <csetjmp>

#include "common.h"

static std::jmp_buf landing;
static int escaped;

static void throwing(MPI_Comm *, int *code, ...) { throw *code; }
static void jumping(MPI_Comm *, int *, ...) { std::longjmp(landing, 1); }

static void send_to_nobody() {
    try {
        if (setjmp(landing) == 0) MPI_Send(&escaped, 1, MPI_INT, 99, 0, WORLD);
        else escaped++;
    } catch (int) {
        escaped++;
    }
}

// Later calls come from deeper in the stack than the abandoned ones, and from higher.
static void barrier_at_depth(int depth) {
    volatile char frame[1024] = {};
    if (depth > frame[0]) barrier_at_depth(depth - 1);
    else MPI_Barrier(WORLD);
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    MPI_Errhandler handler;
    MPI_Comm_create_errhandler(strcmp(argv[1], "throw") ? jumping : throwing, &handler);
    MPI_Comm_set_errhandler(WORLD, handler);
    for (int lap = 0; lap < 3; lap++) {
        send_to_nobody();
        barrier_at_depth(16);
        MPI_Barrier(WORLD);
    }
    CHECK(escaped == 3);
    gate("go");
    MPI_Finalize();
}
