/* Measures what a preloaded library adds to MPI_Init and MPI_Finalize, and the resident memory.
 *
 * Those calls vary by far more than a tool adds. So this file is also built with -DINNER as a
 * library that is preloaded behind the tool and times the real calls within the same run.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>

#include "timing.h"

#ifdef INNER
double inner_ns;

int MPI_Init(int *argc, char ***argv) {
    double start = now_ns();
    int code = ((__typeof__(MPI_Init) *)dlsym(RTLD_NEXT, "MPI_Init"))(argc, argv);
    inner_ns += now_ns() - start;
    return code;
}

int MPI_Finalize(void) {
    double start = now_ns();
    int code = ((__typeof__(MPI_Finalize) *)dlsym(RTLD_NEXT, "MPI_Finalize"))();
    inner_ns += now_ns() - start;
    return code;
}
#else
static long resident_kib(void) {
    char line[256];
    long kib = 0;
    FILE *file = fopen("/proc/self/smaps_rollup", "r");
    while (fgets(line, sizeof line, file) && sscanf(line, "Rss: %ld", &kib) != 1) continue;
    fclose(file);
    return kib;
}

int main(int argc, char **argv) {
    if (argc > 1) return 0; /* For startup.c, to time the load of a program that links MPI. */
    double start = now_ns(), in = 0, out = 0;
    MPI_Init(&argc, &argv);
    double outer_ns = now_ns() - start;

    for (int round = 0; round < 10; round++) {
        MPI_Request request;
        MPI_Irecv(&in, 1, MPI_DOUBLE, 0, 0, MPI_COMM_SELF, &request);
        MPI_Send(&out, 1, MPI_DOUBLE, 0, 0, MPI_COMM_SELF);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        MPI_Allreduce(&out, &in, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    }
    printf("resident_kib %ld\n", resident_kib());

    start = now_ns();
    MPI_Finalize();
    outer_ns += now_ns() - start;
    printf("added_ns %.0f\n", outer_ns - *(double *)dlsym(RTLD_DEFAULT, "inner_ns"));
    return 0;
}
#endif
