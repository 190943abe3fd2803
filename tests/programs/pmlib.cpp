// The twin of pmlib.c. With -DDISABLE_MPI it stops after the first report.
#include <PerfMonitor.h>

using namespace pm_lib;

PerfMonitor monitor;

int main(int argc, char **argv) {
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    monitor.initialize();
    monitor.setProperties("copy", PerfMonitor::COMM);
    monitor.start("warm up");
    monitor.stop("warm up");
    monitor.resetAll();
    monitor.start(std::string("whole"));
    monitor.start("copy");
    monitor.stop("copy", 1000 * (rank + 1), 4);
#pragma omp parallel num_threads(2)
    {
        monitor.start("kernel");
        monitor.stop("kernel", 500);
    }
    monitor.stop(std::string("whole"));
    monitor.report(stdout);

#ifndef DISABLE_MPI
    int members[] = {1};
    MPI_Group world, group;
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_incl(world, 1, members, &group);
    FILE *parts = fopen("parts", "a");
    monitor.print(parts, "", "a comment", 1);
    monitor.printGroup(parts, group, MPI_COMM_WORLD, members, 7, 0, 1);
    monitor.printComm(parts, MPI_COMM_WORLD, 5 - rank, 0, 0, 1);
    monitor.printThreads(parts, 1, 1);
    monitor.printLegend(parts);
#endif
    return MPI_Finalize();
}
