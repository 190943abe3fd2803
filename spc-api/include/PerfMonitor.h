// PMlib's C++ interface, on spc's sections. There is nothing to link. docs/pmlib.md is the manual.
//
// All monitors of a process share its sections.
#ifndef SPC_PERFMONITOR_H
#define SPC_PERFMONITOR_H

#if !defined(DISABLE_MPI) && __has_include(<mpi.h>)
#include <mpi.h>
#endif

#include <string>

#include "pmlib_api_C.h"

namespace pm_lib {

#ifndef MPI_VERSION
// PMlib's serial build lets programs keep their MPI set-up.
typedef int MPI_Comm;
const MPI_Comm MPI_COMM_WORLD = 0;
inline int MPI_Init(int *, char ***) { return 0; }
inline int MPI_Finalize() { return 0; }
inline int MPI_Barrier(MPI_Comm) { return 0; }
inline int MPI_Comm_rank(MPI_Comm, int *rank) { return *rank = 0; }
inline int MPI_Comm_size(MPI_Comm, int *size) { return *size = 1, 0; }
#endif

class PerfMonitor {
  public:
    // What the amounts given to `stop` are: bytes or flops.
    enum Type { COMM, CALC };

    void initialize(int sections = 100) { C_pm_initialize(sections); }

    void setProperties(const std::string &label, Type type = CALC, bool exclusive = true) {
        C_pm_setproperties(label.c_str(), type, exclusive);
    }

    void start(const char *label) { C_pm_start(label); }
    void start(const std::string &label) { start(label.c_str()); }

    void stop(const char *label, double amount = 0, unsigned iterations = 1) {
        C_pm_stop_usermode(label, amount, iterations);
    }

    void stop(const std::string &label, double amount = 0, unsigned iterations = 1) {
        stop(label.c_str(), amount, iterations);
    }

    void reset(const std::string &label) { C_pm_reset(label.c_str()); }
    void resetAll() { C_pm_resetall(); }

    // Reports are collective over MPI_COMM_WORLD.
    void report(FILE *file) { emit(file, SPC_PM_CHOSEN_, 0, 0, 0); }
    void selectReport(FILE *file) { report(file); }

    void print(FILE *file, const std::string & /* host */, const std::string &comment, int sort = 0) {
        spc_pm_report_(file, NULL, SPC_PM_BASIC_, 0, 0, sort, comment.c_str(), NULL, 0);
    }

    void printProgress(FILE *file, const std::string &comment, int sort = 0) { print(file, "", comment, sort); }
    void printDetail(FILE *file, int legend = 0, int sort = 0) { emit(file, SPC_PM_RANKS_, 0, legend, sort); }
    void printThreads(FILE *file, int rank = 0, int sort = 0) { emit(file, SPC_PM_THREADS_, rank, 0, sort); }
    void printLegend(FILE *file) { emit(file, SPC_PM_LEGEND_, 0, 0, 0); }

#ifdef MPI_VERSION
    void printGroup(FILE *file, MPI_Group group, MPI_Comm, const int *ranks, int number = 0, int legend = 0,
                    int sort = 0) {
        spc_pm_report_(file, NULL, SPC_PM_GROUP_, number, legend, sort, NULL, ranks, spc_pm_size_(group));
    }

    void printComm(FILE *file, MPI_Comm, int colour, int /* key */, int legend = 0, int sort = 0) {
        emit(file, SPC_PM_COLOURS_, colour, legend, sort);
    }
#endif

    // spc finds these out, or does them, by itself.
    void gather() {}
    void postTrace() {}
    void setParallelMode(const std::string &, int, int) {}
    void setRankInfo(int) {}

    std::string getVersionInfo() { return "spc"; }

  private:
    static void emit(FILE *file, spc_pm_part_ part, int number, int legend, int sort) {
        spc_pm_report_(file, NULL, part, number, legend, sort, NULL, NULL, 0);
    }
};

class PerfReport {
  public:
    void report(FILE *file) { PerfMonitor().report(file); }
};

} // namespace pm_lib

#endif
