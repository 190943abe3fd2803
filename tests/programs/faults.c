/* faults CASE: a rank that treats its process, or spc's tables, roughly. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/time.h>

#include "common.h"

static char *program;

/* One message of four bytes, sent and received. */
static void exchange(MPI_Comm comm, int tag) {
    int out = 0, in;
    MPI_Sendrecv(&out, 1, MPI_INT, 0, tag, &in, 1, MPI_INT, 0, tag, comm, MPI_STATUS_IGNORE);
}

/* Spares only what has no path, such as the epoll that MPI's own thread would abort without.
 * The numbers then go to a file of the program's, which spc must neither write to nor close. */
static void closes_descriptors(void) {
    int mine[64];
    for (int descriptor = 3; descriptor < 1024; descriptor++) {
        char link[32], first;
        snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
        if (readlink(link, &first, 1) == 1 && first == '/') close(descriptor);
    }
    for (int i = 0; i < 64; i++) mine[i] = open("mine", O_RDWR | O_CREAT, 0600);
    /* Enough for the timeline to flush its buffer. */
    for (int i = 0; i < 50000; i++) MPI_Send(NULL, 0, MPI_INT, MPI_PROC_NULL, 0, WORLD);
    gate("go");
    for (int i = 0; i < 64; i++) CHECK(fcntl(mine[i], F_GETFD) == 0);
    /* MPI may have lost files of its own, and could not finalize. */
    exit(0);
}

static void execs(void) {
    CHECK(execl("/absent", "absent", NULL) == -1);
    exchange(MPI_COMM_SELF, 0);
    execl(program, program, "without_mpi", NULL);
    abort();
}

static int sink;
static volatile sig_atomic_t handled;

static void write_three_bytes(int number) {
    handled += pwrite(sink, "abc", 3, 0) == 3;
}

/* The signals interrupt spc inside its hooks for MPI and for the same I/O function. */
static void io_in_handler(void) {
    sigset_t alarm;
    long laps = 0;
    sink = open("/dev/null", O_WRONLY);
    signal(SIGALRM, write_three_bytes);
    sigemptyset(&alarm);
    sigaddset(&alarm, SIGALRM);
    pthread_sigmask(SIG_UNBLOCK, &alarm, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 100}, {0, 100}}, NULL);
    for (; handled < 2000; laps++) {
        exchange(MPI_COMM_SELF, 0);
        CHECK(pwrite(sink, "abc", 3, 0) == 3);
    }
    signal(SIGALRM, SIG_IGN);
    printf("%ld %d\n", laps, handled);
}

static pthread_barrier_t together;

static void *exchange_once(void *tag) {
    exchange(MPI_COMM_SELF, (long)tag);
    CHECK(pwrite(sink, "abc", 3, 0) == 3);
    pthread_barrier_wait(&together);
    return NULL;
}

static void thread_waves(int waves, int width) {
    pthread_t threads[width];
    sink = open("/dev/null", O_WRONLY);
    pthread_barrier_init(&together, NULL, width);
    while (waves-- > 0) {
        for (long i = 0; i < width; i++) CHECK(!pthread_create(&threads[i], NULL, exchange_once, (void *)i));
        for (int i = 0; i < width; i++) pthread_join(threads[i], NULL);
    }
    gate("go");
}

static void short_threads(void) { thread_waves(750, 4); }
static void crowded_threads(void) { thread_waves(10, 300); }

static void many_communicators(void) {
    MPI_Comm comms[700];
    for (int i = 0; i < 700; i++) MPI_Comm_dup(WORLD, &comms[i]);
    for (int i = 0; i < 700; i++) exchange(comms[i], 0), MPI_Barrier(comms[i]);
    for (int i = 0; i < 700; i++) MPI_Comm_free(&comms[i]);
}

static void many_waits(void) {
    static MPI_Request requests[2000];
    static MPI_Status statuses[2000];
    static int values[2000];
    int rank = rank_in(WORLD);
    if (rank == 1) gate("go");
    for (int tag = 0; tag < 2000; tag++) {
        if (rank == 0) MPI_Irecv(&values[tag], 1, MPI_INT, 1, tag, WORLD, &requests[tag]);
        if (rank == 1) MPI_Isend(&values[tag], 1, MPI_INT, 0, tag, WORLD, &requests[tag]);
    }
    MPI_Waitall(2000, requests, statuses);
}

/* Each copy of the library is a module of its own. */
static void many_modules(void) {
    for (int copy = 0; copy < 100; copy++) {
        char path[32];
        snprintf(path, sizeof path, "./copy%d.so", copy);
        void (*barrier)(void) = dlsym(dlopen(path, RTLD_NOW), "barrier");
        barrier();
    }
}

int main(int argc, char **argv) {
    program = argv[0];
    if (!strcmp(argv[1], "without_mpi")) return gate("go"), 0;
    /* MPI's own threads inherit the mask, which leaves the signal to this one. */
    sigset_t alarm;
    sigemptyset(&alarm);
    sigaddset(&alarm, SIGALRM);
    pthread_sigmask(SIG_BLOCK, &alarm, NULL);
    int provided;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
    CHECK(provided == MPI_THREAD_MULTIPLE);
    CASE(closes_descriptors);
    CASE(execs);
    CASE(io_in_handler);
    CASE(short_threads);
    CASE(crowded_threads);
    CASE(many_communicators);
    CASE(many_waits);
    CASE(many_modules);
    MPI_Finalize();
    return 0;
}
