// Times the C++ interfaces. Counters are those of C.
#define DISABLE_MPI
#include <PerfMonitor.h>
#include <spc.h>

#include <vector>

#include "api.h"

int main() {
    std::vector<std::string> names;
    for (int i = 0; i < SECTIONS; i++) names.push_back(name_of(i));
    spc_section solve = spc_section_named("solve");
    MEASURE("section", spc::Scope scope(solve));
    MEASURE("by_name", spc::Scope scope("exchange halos"));
    MEASURE("many_sections", spc::Scope scope(names[i % SECTIONS]));

    pm_lib::PerfMonitor monitor;
    monitor.initialize();
    MEASURE("pmlib", monitor.start("solve"); monitor.stop("solve"));
    MEASURE("many_pmlib", monitor.start(names[i % SECTIONS]); monitor.stop(names[i % SECTIONS], 8.0));
}
