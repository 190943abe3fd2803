// heat.c in C++, where a scope ends a section.
//
//   c++ -I spc-api/include examples/api/heat.cpp -o heat && spc-top run -- ./heat
#include <spc.h>

#include <cstdio>
#include <vector>

int main() {
    const int cells = 1000, steps = 10;
    const int64_t edges[] = {2, 5};
    auto updates = spc_sum("updates", "cells"), left = spc_gauge("steps_left", nullptr);
    auto memory = spc_watermark("memory", "bytes"), copying = spc_timer("copying");
    auto sweeps = spc_histogram("sweeps", nullptr, edges, 2);
    std::vector<double> heat(cells + 2);
    heat[0] = 100;
    auto next = heat;
    spc_observe(memory, 2 * heat.size() * sizeof(double));

    for (int step = 1; step <= steps; step++) {
        spc::Scope whole_step("step");
        for (int repeat = 0; repeat < step; repeat++) {
            {
                spc::Scope sweep("sweep");
                for (int i = 1; i <= cells; i++) next[i] = (heat[i - 1] + heat[i + 1]) / 2;
                spc_declare(2 * cells, 16 * cells);
            }
            auto start = spc_timer_start(copying);
            heat = next;
            spc_timer_stop(copying, start);
            spc_add(updates, cells);
        }
        spc_observe(sweeps, step);
        spc_set(left, steps - step);
    }
    std::printf("%.3f\n", heat[1]);
}
