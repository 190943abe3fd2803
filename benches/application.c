/* Measures the application's counters and sections, and what the hooks add to I/O calls.
 *
 * As in calls.c, blocks with and without the library alternate. Prints: pattern, ns per call without
 * it, ns added. A section's start and stop are one call. Build it with -I spc-api/include.
 *
 * Usage: application PATTERN...
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <spc.h>
#include <stdio.h>
#include <unistd.h>

#include "timing.h"

enum { BLOCK = 3000 };
#define REPEAT(code) for (int i = 0; i < BLOCK; i++) { code; }

/* Each by whether it is hooked. */
static ssize_t (*writes[2])(int, const void *, size_t);
static int (*putcs[2])(int, FILE *);
static FILE *sink;

static void clocks(int on) { read_clock_pairs(on ? BLOCK : 0); }
static void write_call(int on) { REPEAT(writes[on](fileno(sink), "x", 1)) }
static void putc_call(int on) { REPEAT(putcs[on]('x', sink)) }

static void section(int on) {
    spc_section solve = on ? spc_section_named("solve") : NULL;
    REPEAT(spc_start(solve); spc_stop(solve))
}

static void section_by_name(int on) {
    if (on) REPEAT(spc_begin("exchange halos"); spc_end("exchange halos"))
}

static void nested_section(int on) {
    spc_begin("outer");
    section(on);
    spc_end("outer");
}

static void counter(int on) {
    spc_counter sum = on ? spc_sum("sum", NULL) : NULL;
    REPEAT(spc_add(sum, i))
}

static void histogram(int on) {
    spc_counter bins = on ? spc_histogram("bins", NULL, (int64_t[]){10, 100, 1000, 2000}, 4) : NULL;
    REPEAT(spc_observe(bins, i))
}

static void *touch(void *shared) { return spc_add(shared, 1), NULL; }

/* One that another thread has used too. */
static void shared_counter(int on) {
    static spc_counter shared;
    if (!shared) {
        pthread_t thread;
        pthread_create(&thread, NULL, touch, shared = spc_sum("shared", NULL));
        pthread_join(thread, NULL);
    }
    spc_counter sum = on ? shared : NULL;
    REPEAT(spc_add(sum, i))
}

static const struct pattern {
    const char *name;
    void (*run)(int);
    int in_thread;
} patterns[] = {
    {"clocks", clocks},
    {"write", write_call},
    {"write_in_thread", write_call, 1},
    {"putc", putc_call},
    {"section", section},
    {"section_by_name", section_by_name},
    {"nested_section", nested_section},
    {"counter", counter},
    {"histogram", histogram},
    {"shared_counter", shared_counter},
};

static void *measure(void *argument) {
    enum { BLOCKS = 501 };
    const struct pattern *pattern = argument;
    double plain[BLOCKS], added[BLOCKS];
    for (int block = 0; block < BLOCKS; block++) {
        double start = now_ns();
        pattern->run(0);
        double middle = now_ns();
        pattern->run(1);
        plain[block] = (middle - start) / BLOCK;
        added[block] = (now_ns() - middle) / BLOCK - plain[block];
    }
    printf("%s %.2f %.2f\n", pattern->name, median(plain, BLOCKS), median(added, BLOCKS));
    return NULL;
}

int main(int argc, char **argv) {
    void *libc = dlopen("libc.so.6", RTLD_LAZY | RTLD_NOLOAD);
    writes[0] = dlsym(libc, "write"), writes[1] = write;
    putcs[0] = dlsym(libc, "putc"), putcs[1] = putc;
    sink = fopen("/dev/null", "w");
    for (int arg = 1; arg < argc; arg++) {
        for (size_t i = 0; i < sizeof patterns / sizeof *patterns; i++) {
            if (strcmp(argv[arg], patterns[i].name)) continue;
            pthread_t thread;
            if (!patterns[i].in_thread) measure((void *)&patterns[i]);
            else if (!pthread_create(&thread, NULL, measure, (void *)&patterns[i])) pthread_join(thread, NULL);
        }
    }
}
