/* Measures what a preloaded library adds to MPI calls.
 *
 * Short blocks of hooked and unhooked calls alternate, and the medians are compared, so that other
 * load on the machine cancels out. The unhooked functions come from the MPI library's own handle,
 * since a tool may hook PMPI_* too. Prints: pattern, ns per unhooked call, ns added.
 *
 * Usage: calls [multiple [shared]] PATTERN...
 * `multiple` asks for MPI_THREAD_MULTIPLE, and with `shared` a second thread has made a call.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "timing.h"

#define FUNCTIONS(X) \
    X(Send) X(Isend) X(Irecv) X(Wait) X(Waitall) X(Test) X(Iprobe) X(Allreduce) X(Barrier) X(Bcast) \
    X(Scan) X(Alltoallv) X(Startall) X(Send_init) X(Request_free) X(Sendrecv) X(Put) X(Win_flush)
#define FIELD(name) __typeof__(MPI_##name) *name;
struct mpi { FUNCTIONS(FIELD) };
static struct mpi hooked, unhooked;

enum { WINDOW = 64, MANY = 1000, IN_FLIGHT = 100000 };
static int rank, size;
static double in[WINDOW], out;
static MPI_Comm comms[MANY];
static MPI_Datatype types[MANY];
static MPI_Request requests[IN_FLIGHT], pending;
static MPI_Win window;
/* Not a constant, or GCC takes MPICH's value for an array that is too small. */
MPI_Status *no_statuses = MPI_STATUSES_IGNORE;

/* Each pattern runs one block and returns its number of calls. */
static int null_send(const struct mpi *m) {
    for (int i = 0; i < 3000; i++) m->Send(&out, 1, MPI_DOUBLE, MPI_PROC_NULL, 0, MPI_COMM_WORLD);
    return 3000;
}

static inline void exchange(const struct mpi *m, MPI_Datatype type, MPI_Comm comm) {
    MPI_Request request;
    m->Irecv(in, 1, type, rank, 0, comm, &request);
    m->Send(&out, 1, type, rank, 0, comm);
    m->Wait(&request, MPI_STATUS_IGNORE);
}

static int self_exchange(const struct mpi *m) {
    for (int i = 0; i < MANY; i++) exchange(m, MPI_DOUBLE, MPI_COMM_WORLD);
    return 3 * MANY;
}

static int communicators(const struct mpi *m) {
    for (int i = 0; i < MANY; i++) exchange(m, MPI_DOUBLE, comms[i]);
    return 3 * MANY;
}

static int datatypes(const struct mpi *m) {
    for (int i = 0; i < MANY; i++) exchange(m, types[i], MPI_COMM_WORLD);
    return 3 * MANY;
}

static int polling(const struct mpi *m) {
    int flag;
    for (int i = 0; i < 1500; i++) {
        m->Test(&pending, &flag, MPI_STATUS_IGNORE);
        m->Iprobe(rank, 8, MPI_COMM_WORLD, &flag, MPI_STATUS_IGNORE);
    }
    return 3000;
}

/* To the other rank if there are two. */
static int post(const struct mpi *m, int pairs, int together) {
    int peer = size - 1 - rank;
    for (int first = 0; first < pairs; first += together) {
        for (int i = first; i < first + together; i++)
            m->Irecv(&in[i % WINDOW], 1, MPI_DOUBLE, peer, 0, MPI_COMM_WORLD, &requests[i]);
        for (int i = first; i < first + together; i++)
            m->Isend(&out, 1, MPI_DOUBLE, peer, 0, MPI_COMM_WORLD, &requests[pairs + i]);
    }
    m->Waitall(2 * pairs, requests, no_statuses);
    return 2 * pairs + 1;
}

static int windows(const struct mpi *m) {
    int calls = 0;
    for (int i = 0; i < 20; i++) calls += post(m, WINDOW, WINDOW);
    return calls;
}

static int in_flight(const struct mpi *m) { return post(m, IN_FLIGHT / 2, 1); }

static int collectives(const struct mpi *m) {
    for (int i = 0; i < 1000; i++) {
        m->Allreduce(&out, in, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_SELF);
        m->Bcast(in, 1, MPI_DOUBLE, 0, MPI_COMM_SELF);
        m->Barrier(MPI_COMM_SELF);
    }
    return 3000;
}

static int other_collectives(const struct mpi *m) {
    int one = 1, zero = 0;
    for (int i = 0; i < 1500; i++) {
        m->Scan(&out, in, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_SELF);
        m->Alltoallv(&out, &one, &zero, MPI_DOUBLE, in, &one, &zero, MPI_DOUBLE, MPI_COMM_SELF);
    }
    return 3000;
}

static int any_source(const struct mpi *m) {
    for (int i = 0; i < MANY; i++) {
        MPI_Datatype type = i % 2 ? MPI_INT : MPI_DOUBLE;
        m->Irecv(in, 1, type, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &pending);
        m->Send(&out, 1, type, rank, 0, MPI_COMM_WORLD);
        m->Wait(&pending, MPI_STATUS_IGNORE);
    }
    return 3 * MANY;
}

static int sendrecv(const struct mpi *m) {
    for (int i = 0; i < 3000; i++)
        m->Sendrecv(&out, 1, MPI_DOUBLE, rank, 0, in, 1, MPI_DOUBLE, rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    return 3000;
}

static int persistent(const struct mpi *m) {
    for (int i = 0; i < 1500; i++) {
        m->Startall(2, requests);
        m->Waitall(2, requests, no_statuses);
    }
    return 3000;
}

static int one_sided(const struct mpi *m) {
    for (int i = 0; i < 1500; i++) {
        m->Put(&out, 1, MPI_DOUBLE, rank, 0, 1, MPI_DOUBLE, window);
        m->Win_flush(rank, window);
    }
    return 3000;
}

/* MPI_Send_init has no fast path. */
static int set_up(const struct mpi *m) {
    for (int i = 0; i < 1500; i++) {
        m->Send_init(&out, 1, MPI_DOUBLE, rank, 0, MPI_COMM_WORLD, &pending);
        m->Request_free(&pending);
    }
    return 3000;
}

#define X5(code) code code code code code
static int sites(const struct mpi *m) {
    for (int i = 0; i < 6; i++) {
        X5(X5(X5({ m->Send(&out, 1, MPI_DOUBLE, MPI_PROC_NULL, 0, MPI_COMM_WORLD);
                   m->Send(&out, 1, MPI_DOUBLE, MPI_PROC_NULL, 1, MPI_COMM_WORLD);
                   m->Send(&out, 1, MPI_DOUBLE, MPI_PROC_NULL, 2, MPI_COMM_WORLD);
                   m->Send(&out, 1, MPI_DOUBLE, MPI_PROC_NULL, 3, MPI_COMM_WORLD); })))
    }
    return 3000;
}

static int clocks(const struct mpi *m) { return m == &hooked ? read_clock_pairs(3000) : 3000; }

#define PATTERN(name) {#name, name}
static const struct pattern {
    const char *name;
    int (*run)(const struct mpi *);
} patterns[] = {
    PATTERN(clocks), PATTERN(null_send), PATTERN(self_exchange), PATTERN(polling), PATTERN(windows),
    PATTERN(collectives), PATTERN(other_collectives), PATTERN(any_source), PATTERN(sendrecv),
    PATTERN(persistent), PATTERN(one_sided), PATTERN(set_up),
    PATTERN(communicators), PATTERN(datatypes), PATTERN(sites), PATTERN(in_flight),
};

static int all_before(double end) {
    int before = now_ns() < end;
    unhooked.Bcast(&before, 1, MPI_INT, 0, MPI_COMM_WORLD);
    return before;
}

static void measure(const struct pattern *pattern) {
    enum { MOST = 1001 };
    static double plain[MOST], added[MOST];
    int blocks = 0;
    for (double end = now_ns() + 3e8; blocks < MOST && (blocks < 21 || all_before(end)); blocks++) {
        double start = now_ns();
        int calls = pattern->run(&unhooked);
        double middle = now_ns();
        pattern->run(&hooked);
        plain[blocks] = (middle - start) / calls;
        added[blocks] = (now_ns() - middle) / calls - plain[blocks];
    }
    if (rank == 0) printf("%s %.2f %.2f\n", pattern->name, median(plain, blocks), median(added, blocks));
}

static void *call_once(void *unused) {
    MPI_Send(&out, 1, MPI_DOUBLE, MPI_PROC_NULL, 0, MPI_COMM_WORLD);
    return unused;
}

static void prepare(const char *name) {
    for (int i = 0; i < MANY && !strcmp(name, "communicators"); i++) MPI_Comm_dup(MPI_COMM_WORLD, &comms[i]);
    for (int i = 0; i < MANY && !strcmp(name, "datatypes"); i++) {
        MPI_Type_contiguous(1, MPI_DOUBLE, &types[i]);
        MPI_Type_commit(&types[i]);
    }
    if (!strcmp(name, "polling")) MPI_Irecv(in, 1, MPI_DOUBLE, rank, 7, MPI_COMM_WORLD, &pending);
    if (!strcmp(name, "persistent")) {
        MPI_Recv_init(in, 1, MPI_DOUBLE, rank, 0, MPI_COMM_WORLD, &requests[0]);
        MPI_Send_init(&out, 1, MPI_DOUBLE, rank, 0, MPI_COMM_WORLD, &requests[1]);
    }
    if (!strcmp(name, "one_sided")) {
        double *base;
        MPI_Win_allocate(sizeof *base, sizeof *base, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &window);
        MPI_Win_lock_all(0, window);
    }
}

static void clean_up(const char *name) {
    for (int i = 0; i < MANY && !strcmp(name, "communicators"); i++) MPI_Comm_free(&comms[i]);
    for (int i = 0; i < MANY && !strcmp(name, "datatypes"); i++) MPI_Type_free(&types[i]);
    for (int i = 0; i < 2 && !strcmp(name, "persistent"); i++) MPI_Request_free(&requests[i]);
    if (!strcmp(name, "one_sided")) MPI_Win_unlock_all(window), MPI_Win_free(&window);
    if (!strcmp(name, "polling")) {
        MPI_Send(&out, 1, MPI_DOUBLE, rank, 7, MPI_COMM_WORLD);
        MPI_Wait(&pending, MPI_STATUS_IGNORE);
    }
}

int main(int argc, char **argv) {
    int multiple = argc > 1 && !strcmp(argv[1], "multiple"), provided;
    MPI_Init_thread(&argc, &argv, multiple ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);

    Dl_info library;
    dladdr(dlsym(RTLD_DEFAULT, "PMPI_Get_library_version"), &library);
    void *own = dlopen(library.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
#define LOOK_UP(name) hooked.name = MPI_##name; unhooked.name = dlsym(own, "PMPI_" #name);
    FUNCTIONS(LOOK_UP)

    pthread_t thread;
    if (argc > 2 && !strcmp(argv[2], "shared")) {
        call_once(NULL);
        pthread_create(&thread, NULL, call_once, NULL);
        pthread_join(thread, NULL);
    }
    for (int arg = 1; arg < argc; arg++) {
        for (size_t i = 0; i < sizeof patterns / sizeof *patterns; i++) {
            if (strcmp(argv[arg], patterns[i].name)) continue;
            prepare(argv[arg]);
            measure(&patterns[i]);
            clean_up(argv[arg]);
        }
    }
    return MPI_Finalize();
}
