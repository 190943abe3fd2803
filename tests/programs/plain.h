/* What the C test programs share, with or without MPI. */
#ifndef PLAIN_H
#define PLAIN_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CHECK(condition)                                                    \
    do {                                                                    \
        if (!(condition)) {                                                 \
            fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition); \
            exit(99);                                                       \
        }                                                                   \
    } while (0)

/* In main: calls the function if the first argument is its name. */
#define CASE(function) \
    if (!strcmp(argv[1], #function)) function()

/* Prints the name, then idles outside MPI until the test makes a file of that name. */
static inline void gate(const char *name) {
    printf("%s\n", name);
    fflush(stdout);
    while (access(name, F_OK) != 0) usleep(5000);
}

#endif
