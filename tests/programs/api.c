/* Cases for the application's counters and sections. With -DWITH_MPI, also those of ranks. */
#include <errno.h>
#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <spc.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "plain.h"

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC_RAW, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

static void in_threads(int count, void *(*work)(void *)) {
    pthread_t ids[count];
    for (long i = 0; i < count; i++) CHECK(!pthread_create(&ids[i], NULL, work, (void *)i));
    for (int i = 0; i < count; i++) pthread_join(ids[i], NULL);
}

static void *hammer(void *index) {
    spc_counter sum = spc_sum("sum", NULL), gauge = spc_gauge("gauge", NULL);
    spc_counter peak = spc_watermark("peak", NULL), timer = spc_timer("timer");
    spc_counter bins = spc_histogram("bins", NULL, (int64_t[]){-1, 9}, 2);
    for (int i = 0; i < 100000; i++) {
        spc_begin("work");
        spc_add(sum, 3);
        spc_add(gauge, -1);
        spc_observe(peak, i * (long)index);
        spc_observe(bins, i - 5);
        spc_add_seconds(timer, 1e-3);
        spc_declare(2, 1);
        spc_end("work");
    }
    return NULL;
}

static void threads(void) { in_threads(8, hammer); }

static void *visit(void *unused) {
    spc_begin("visit");
    spc_declare(1, 2);
    return unused;
}

/* More threads than rows, each of which ends with its section open. */
static void churn(void) {
    for (int i = 0; i < 100; i++) in_threads(10, visit);
    spc_begin("late");
    spc_end("late");
}

static void openmp(void) {
#pragma omp parallel num_threads(4)
    {
        spc_begin("team");
        spc_end("team");
    }
}

/* Prints the least and the most that each time can be. */
static void nested(void) {
    double t0 = now();
    spc_begin("outer");
    double t1 = now();
    usleep(30000);
    double t2 = now();
    for (int i = 0; i < 3; i++) spc_begin("inner");
    double t3 = now();
    usleep(60000);
    double t4 = now();
    for (int i = 0; i < 3; i++) spc_end("inner");
    double t5 = now();
    spc_end("outer");
    printf("%.9f %.9f %.9f %.9f\n", t5 - t1, now() - t0, t4 - t3, t5 - t2);
}

static void misuse(void) {
    for (int i = 0; i < 3; i++) {
        errno = EDOM;
        spc_end("never");
        spc_declare(1, 1);
        spc_begin("a");
        spc_begin("b");
        spc_end("a");
        spc_declare(NAN, 1);
        spc_end("b");
        spc_begin(NULL);
        spc_add(spc_sum("sum", NULL), -1);
        spc_set(spc_sum("sum", NULL), 5);
        CHECK(!spc_gauge("sum", NULL) && !spc_sum("OMPI_SPC_SEND", NULL) && !spc_sum("a\nb", NULL));
        CHECK(!spc_histogram("h", NULL, (int64_t[]){2, 1}, 2));
        CHECK(!spc_histogram("h", NULL, (int64_t[]){1LL << 31}, 1));
        CHECK(errno == EDOM);
    }
}

static void many(void) {
    char name[32];
    for (int i = 0; i < 1000; i++) {
        sprintf(name, "n%d", i);
        if (i < 400) spc_add(spc_sum(name, NULL), i);
        spc_begin(name);
        spc_end(name);
    }
    spc_observe(spc_histogram("<&\"é\">", "a\"<b", (int64_t[]){1}, 1), 2);
}

static void live(void) {
    spc_add(spc_sum("first", NULL), 1);
    spc_begin("outer");
    spc_begin("inner");
    gate("go");
    spc_observe(spc_histogram("second", NULL, (int64_t[]){7}, 1), 7);
    gate("end");
}

static void forks(void) {
    spc_counter sum = spc_sum("sum", NULL);
    spc_begin("parent");
    spc_add(sum, 1);
    for (int abruptly = 0; abruptly < 2; abruptly++) {
        if (!fork()) {
            spc_add(sum, 100);
            spc_add(spc_sum("child", NULL), 1);
            spc_begin("child");
            spc_end("child");
            spc_end("parent");
            (abruptly ? _exit : exit)(0);
        }
        int status;
        CHECK(wait(&status) > 0 && status == 0);
    }
    spc_end("parent");
}

static void exits_abruptly(void) {
    spc_add(spc_sum("sum", NULL), 1);
    _exit(0);
}

static void execs(void) {
    spc_add(spc_sum("sum", NULL), 1);
    execl("/absent", "absent", NULL);
    CHECK(errno == ENOENT);
    spc_add(spc_sum("sum", NULL), 1);
    execlp("sh", "sh", "-c", "test $7 = g", "sh", "a", "b", "c", "d", "e", "f", "g", NULL);
    exit(1);
}

static void leave(int number) { _exit(0); }

/* The signal mostly arrives inside the allocator, whose lock a second thread makes it take. */
static void exits_in_handler(void) {
    in_threads(1, visit);
    signal(SIGALRM, leave);
    ualarm(5000, 0);
    for (;;) free(malloc(100000));
}

static void *touch(void *unused) {
    long page = sysconf(_SC_PAGESIZE);
    char *memory = mmap(NULL, 300 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(memory, 300 * page, MADV_NOHUGEPAGE);
    spc_begin("touch");
    for (int i = 0; i < 300; i++) memory[i * page] = 1;
    spc_end("touch");
    return unused;
}

static void faults(void) { in_threads(2, touch); }

/* Our descriptors' numbers go to a file of the program's, which nobody else may read from. */
static void closes_all(void) {
    spc_begin("first");
    int ends[2];
    char bytes[100] = "";
    CHECK(!pipe(ends) && write(ends[1], bytes, 100) == 100 && !close(ends[1]));
    for (int number = 100; number < 600; number++) dup2(ends[0], number);
    spc_end("first");
    CHECK(read(ends[0], bytes, 100) == 100);
}

#ifdef WITH_MPI
#include <mpi.h>

static volatile int stop;
static long writes;

static void *keep_writing(void *unused) {
    FILE *file = fopen("/dev/null", "w");
    for (; !stop; writes++) fputc('x', file);
    return unused;
}

static void early(void) {
    spc_add(spc_sum("before", NULL), 1);
    spc_begin("main");
    gate("init");
    int rank;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    spc_add(spc_sum("after", NULL), rank);
    if (rank == 0) usleep(50000);
    spc_begin("wait");
    MPI_Barrier(MPI_COMM_WORLD);
    spc_end("wait");
    gate("go");
    MPI_Finalize();
    spc_end("main");
}

static void writes_during_init(void) {
    pthread_t id;
    int provided;
    pthread_create(&id, NULL, keep_writing, NULL);
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
    stop = 1;
    pthread_join(id, NULL);
    MPI_Finalize();
    printf("%ld\n", writes);
}

static void pvar(void) {
    int provided, index, count;
    unsigned long long value = 0;
    MPI_T_pvar_session session;
    MPI_T_pvar_handle handle;
    spc_counter cells = spc_sum("cells", NULL);
    MPI_Init(NULL, NULL);
    MPI_T_init_thread(MPI_THREAD_SINGLE, &provided);
    CHECK(!MPI_T_pvar_get_index("runtime_spc_cells", MPI_T_PVAR_CLASS_COUNTER, &index));
    MPI_T_pvar_session_create(&session);
    CHECK(!MPI_T_pvar_handle_alloc(session, index, NULL, &handle, &count));
    MPI_T_pvar_start(session, handle);
    spc_add(cells, 42);
    CHECK(!MPI_T_pvar_read(session, handle, &value) && value == 42);
    MPI_T_finalize();
    MPI_Finalize();
}
#endif

int main(int argc, char **argv) {
    CASE(threads);
    CASE(churn);
    CASE(openmp);
    CASE(nested);
    CASE(misuse);
    CASE(many);
    CASE(live);
    CASE(forks);
    CASE(exits_abruptly);
    CASE(execs);
    CASE(exits_in_handler);
    CASE(faults);
    CASE(closes_all);
#ifdef WITH_MPI
    CASE(early);
    CASE(writes_during_init);
    CASE(pvar);
#endif
}
