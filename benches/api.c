/* Times the C interfaces. application.c has those with a single name. */
#include <pmlib_api_C.h>
#include <spc.h>

#include "api.h"

int main(void) {
    static spc_counter sums[COUNTERS];
    MEASURE("clocks", read_clock_pairs(1));
    MEASURE("many_sections", spc_begin(name_of(i % SECTIONS)); spc_end(name_of(i % SECTIONS)));
    /* A block goes down once and comes up once, so it has half as many pairs as runs. */
    MEASURE("deep_half", i < DEPTH ? spc_begin(name_of(i % SECTIONS))
                                   : spc_end(name_of((CALLS - 1 - i) % SECTIONS)));
    MEASURE("pmlib", C_pm_start("solve"); C_pm_stop("solve"));

    double start = now_ns();
    for (int i = 0; i < COUNTERS; i++) sums[i] = spc_sum(name_of(i), NULL);
    printf("new_counter %.0f\n", (now_ns() - start) / COUNTERS);
    MEASURE("many_counters", spc_add(sums[i % COUNTERS], i));
    MEASURE("known_counter", spc_sum(name_of(i % COUNTERS), NULL));
}
