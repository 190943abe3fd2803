/* Counters of every kind, and nested sections, around a small heat equation.
 *
 *   cc -I spc-api/include examples/api/heat.c -o heat && spc-top run -- ./heat
 */
#include <spc.h>
#include <stdio.h>

enum { CELLS = 1000, STEPS = 10 };

int main(void) {
    const int64_t edges[] = {2, 5};
    spc_counter updates = spc_sum("updates", "cells"), left = spc_gauge("steps_left", NULL);
    spc_counter memory = spc_watermark("memory", "bytes"), copying = spc_timer("copying");
    spc_counter sweeps = spc_histogram("sweeps", NULL, edges, 2);
    spc_section sweep = spc_section_named("sweep");
    static double heat[CELLS + 2] = {100}, next[CELLS + 2] = {100};
    spc_observe(memory, sizeof heat + sizeof next);

    for (int step = 1; step <= STEPS; step++) {
        spc_begin("step");
        for (int repeat = 0; repeat < step; repeat++) {
            spc_start(sweep);
            for (int i = 1; i <= CELLS; i++) next[i] = (heat[i - 1] + heat[i + 1]) / 2;
            spc_declare(2 * CELLS, 16 * CELLS);
            spc_stop(sweep);

            uint64_t start = spc_timer_start(copying);
            memcpy(heat, next, sizeof heat);
            spc_timer_stop(copying, start);
            spc_add(updates, CELLS);
        }
        spc_observe(sweeps, step);
        spc_set(left, STEPS - step);
        spc_end("step");
    }
    printf("%.3f\n", heat[1]);
}
