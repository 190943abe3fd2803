/* A program's own record of what it did, which a test holds against spc's.
 *
 * With -DLARGE, the functions called through BIG are the large-count ones. */
#ifndef BOOKS_H
#define BOOKS_H

#include "common.h"

#ifdef LARGE
typedef MPI_Count Count;
typedef MPI_Aint Displacement;
#define SIZED(name) MPI_##name##_c
#else
typedef int Count;
typedef int Displacement;
#define SIZED(name) MPI_##name
#endif

enum { MAX_FUNCTIONS = 200, MAX_RANKS = 16, INT = sizeof(int) };

static struct {
    const char *name;
    long calls, sent, received;
} function_books[MAX_FUNCTIONS];

static struct {
    long messages_sent, bytes_sent, messages_received, bytes_received;
} peer_books[MAX_RANKS];

static inline void book(const char *name, long calls, long sent, long received) {
    int row = 0;
    while (function_books[row].name && strcmp(function_books[row].name, name)) row++;
    function_books[row].name = name;
    function_books[row].calls += calls;
    function_books[row].sent += sent;
    function_books[row].received += received;
}

static inline void book_sent(int world_rank, long bytes) {
    peer_books[world_rank].messages_sent++;
    peer_books[world_rank].bytes_sent += bytes;
}

static inline void book_received(int world_rank, long bytes) {
    peer_books[world_rank].messages_received++;
    peer_books[world_rank].bytes_received += bytes;
}

#define BOOKED(name, function, sent, received, ...) \
    do {                                            \
        book("MPI_" #name, 1, sent, received);      \
        CHECK(function(__VA_ARGS__) == MPI_SUCCESS); \
    } while (0)

/* Each calls MPI_name and books it: with no bytes, with these bytes, or in its large-count form. */
#define CALL(name, ...) BOOKED(name, MPI_##name, 0, 0, __VA_ARGS__)
#define MOVE(name, ...) BOOKED(name, MPI_##name, __VA_ARGS__)
#define BIG(name, ...) BOOKED(name, SIZED(name), __VA_ARGS__)

/* Writes books.RANK.json, in the shape of spc's report. */
static inline void save_books(int rank) {
    char path[32];
    snprintf(path, sizeof path, "books.%d.json", rank);
    FILE *file = fopen(path, "w");
    CHECK(file);
    fprintf(file, "{\"functions\": {");
    for (int row = 0; function_books[row].name; row++) {
        fprintf(file, "%s\"%s\": {\"calls\": %ld, \"bytes_sent\": %ld, \"bytes_received\": %ld}",
                row ? ",\n" : "", function_books[row].name, function_books[row].calls,
                function_books[row].sent, function_books[row].received);
    }
    fprintf(file, "},\n\"peers\": {");
    for (int peer = 0; peer < MAX_RANKS; peer++) {
        fprintf(file,
                "%s\"%d\": {\"messages_sent\": %ld, \"bytes_sent\": %ld, "
                "\"messages_received\": %ld, \"bytes_received\": %ld}",
                peer ? ",\n" : "", peer, peer_books[peer].messages_sent,
                peer_books[peer].bytes_sent, peer_books[peer].messages_received,
                peer_books[peer].bytes_received);
    }
    fprintf(file, "}}\n");
    CHECK(fclose(file) == 0);
}

#endif
