/* What the benchmarks share. */
#include <stdlib.h>
#include <time.h>

static inline double now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1e9 + now.tv_nsec;
}

static inline unsigned long long read_cycles(void) {
#ifdef __x86_64__
    return __builtin_ia32_rdtsc();
#else
    unsigned long long cycles;
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(cycles));
    return cycles;
#endif
}

/* The floor for timing anything: two reads of the cycle counter. */
static inline int read_clock_pairs(int pairs) {
    static volatile unsigned long long sum;
    for (int i = 0; i < pairs; i++) {
        unsigned long long start = read_cycles();
        sum += read_cycles() - start;
    }
    return pairs;
}

static inline int compare_doubles(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static inline double median(double *values, int count) {
    qsort(values, count, sizeof *values, compare_doubles);
    return values[count / 2];
}
