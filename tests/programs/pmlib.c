/* A program for PMlib. pmlib.cpp and pmlib.f90 do the same. */
#include <mpi.h>
#include <pmlib_api_C.h>

int main(void) {
    int rank, members[] = {1};
    MPI_Group world, group;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    C_pm_initialize(1);
    C_pm_setproperties("copy", 0, 1);
    C_pm_start("warm up");
    C_pm_stop("warm up");
    C_pm_reset("warm up");
    C_pm_start("whole");
    C_pm_start("copy");
    C_pm_stop_usermode("copy", 1000 * (rank + 1), 4);
#pragma omp parallel num_threads(2)
    {
        C_pm_start("kernel");
        C_pm_stop_usermode("kernel", 500, 1);
    }
    C_pm_stop("whole");
    C_pm_report("");

    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_incl(world, 1, members, &group);
    C_pm_print("parts", "", "a comment", 1);
    C_pm_printgroup("parts", group, MPI_COMM_WORLD, members, 7, 0, 1);
    C_pm_printcomm("parts", MPI_COMM_WORLD, 5 - rank, 0, 0, 1);
    C_pm_printthreads("parts", 1, 1);
    C_pm_printlegend("parts");
    return MPI_Finalize();
}
