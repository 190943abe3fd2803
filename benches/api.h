/* What the benchmarks of the APIs share, in C and C++. api.py describes the patterns. */
#include <stdio.h>

#include "timing.h"

enum { SECTIONS = 250, COUNTERS = 1000, DEPTH = 1000, CALLS = 2000, BLOCKS = 101 };

/* Prints the name, and the median ns for one run of the code, in which `i` counts the runs. */
#define MEASURE(name, ...)                                   \
    do {                                                     \
        double ns[BLOCKS];                                   \
        for (int block = 0; block < BLOCKS; block++) {       \
            double start = now_ns();                         \
            for (int i = 0; i < CALLS; i++) { __VA_ARGS__; } \
            ns[block] = (now_ns() - start) / CALLS;          \
        }                                                    \
        printf("%s %.2f\n", name, median(ns, BLOCKS));       \
    } while (0)

static inline const char *name_of(int number) {
    static char names[COUNTERS][24];
    if (!*names[number]) snprintf(names[number], sizeof *names, "part number %d", number);
    return names[number];
}
