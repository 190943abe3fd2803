/* lifecycle CASE: two ranks that wait, fork or end in some way. */
#include <dirent.h>
#include <errno.h>
#include <signal.h>
#include <sys/wait.h>
#include <time.h>

#include "common.h"

static int rank, value;

static void barriers(int count) {
    while (count-- > 0) MPI_Barrier(WORLD);
}

/* Rank 0 waits in MPI_Recv for as long as rank 1 is at its gate. */
static void blocked(void) {
    if (rank == 0) MPI_Recv(&value, 1, MPI_INT, 1, 7, WORLD, MPI_STATUS_IGNORE);
    if (rank == 1) gate("go");
    if (rank == 1) MPI_Send(&value, 1, MPI_INT, 0, 7, WORLD);
}

/* The same, by spinning over persistent requests. */
static void polling(void) {
    MPI_Request requests[2];
    MPI_Status statuses[2];
    int values[2] = {0}, done = 0;
    for (int tag = 0; tag < 2; tag++) {
        if (rank == 0) MPI_Recv_init(&values[tag], 1, MPI_INT, 1, tag, WORLD, &requests[tag]);
        if (rank == 1) MPI_Send_init(&values[tag], 1, MPI_INT, 0, tag, WORLD, &requests[tag]);
    }
    if (rank == 1) gate("go");
    MPI_Startall(2, requests);
    while (!done) MPI_Testall(2, requests, &done, statuses);
    for (int tag = 0; tag < 2; tag++) MPI_Request_free(&requests[tag]);
}

static void late_to_finalize(void) {
    if (rank == 1) gate("go");
}

static void lingering(void) {
    MPI_Finalize();
    gate("go");
    exit(0);
}

static void exit_code(void) {
    MPI_Finalize();
    exit(rank == 0 ? 42 : 0);
}

static void unfinalized(void) {
    if (rank == 1) exit(3);
    barriers(1);
}

static void aborted(void) {
    /* In MPICH 5, MPI_Abort returns, and the launcher ends the process later. */
    if (rank == 1) MPI_Abort(WORLD, 5);
    pause();
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC_RAW, &time);
    return time.tv_sec + time.tv_nsec * 1e-9;
}

/* The wait is in the operator, so that it is known to lie inside the one call. */
static double inside_seconds;

static void slow_sum(void *in, void *inout, int *length, MPI_Datatype *type) {
    double start = now();
    sleep(1);
    inside_seconds += now() - start;
}

/* Prints the least and the most that the MPI_Reduce can have taken, on each rank. */
static void one_second(void) {
    MPI_Op op;
    int result;
    MPI_Op_create(slow_sum, 1, &op);
    double start = now();
    MPI_Reduce(&value, &result, 1, MPI_INT, op, 0, WORLD);
    printf("%d %.9f %.9f\n", rank, inside_seconds, now() - start);
}

/* Of 1 + 2 + 4 barriers after the first three, the 2 are not counted. */
static void paused(void) {
    barriers(1);
    MPI_Pcontrol(0);
    barriers(2);
    MPI_Sendrecv_replace(&value, 1, MPI_INT, 1 - rank, 0, 1 - rank, 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Pcontrol(1);
    barriers(4);
    gate("go");
}

/* Two children end, each in its own way, and one outlives the rank. All call into spc. */
static void forks(void) {
    for (int child = 0; child < 3; child++) {
        pid_t pid = fork();
        if (pid == 0) {
            MPI_Wtime();
            if (child == 0) exit(0);
            if (child == 1) _exit(0);
            gate("child");
            _exit(0);
        }
        int status;
        if (child < 2) CHECK(waitpid(pid, &status, 0) == pid && status == 0);
    }
    CHECK(system("exit 0") == 0);
    barriers(1);
    gate("go");
}

/* The first call from a site makes spc look for its module, which may fail or not. */
static void errno_values(void) {
    int values[2];
    errno = EDOM;
    MPI_Send(&value, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD);
    values[0] = errno;
    MPI_Barrier(MPI_COMM_SELF);
    values[1] = errno;
    if (rank == 0) printf("%d %d\n", values[0], values[1]);
}

/* What a library could leave in a process: threads, sockets and signal handlers. */
static void footprint(void) {
    char line[256], path[300];
    if (rank != 0) return;
    FILE *status = fopen("/proc/self/status", "r");
    while (fgets(line, sizeof line, status)) {
        if (!strncmp(line, "Threads:", 8) || !strncmp(line, "SigCgt:", 7)) fputs(line, stdout);
    }
    int sockets = 0;
    DIR *descriptors = opendir("/proc/self/fd");
    for (struct dirent *entry; (entry = readdir(descriptors));) {
        snprintf(path, sizeof path, "/proc/self/fd/%s", entry->d_name);
        sockets += readlink(path, line, sizeof line) > 0 && !strncmp(line, "socket:", 7);
    }
    printf("Sockets: %d\n", sockets);
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    rank = rank_in(WORLD);
    barriers(3);
    CASE(blocked);
    CASE(polling);
    CASE(late_to_finalize);
    CASE(lingering);
    CASE(exit_code);
    CASE(unfinalized);
    CASE(aborted);
    CASE(one_second);
    CASE(paused);
    CASE(forks);
    CASE(errno_values);
    CASE(footprint);
    MPI_Finalize();
    return 0;
}
