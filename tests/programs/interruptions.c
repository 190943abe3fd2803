/* MPI calls that something else gets in the way of: a thread, a signal, or a jump. */
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "common.h"

static int data;
static MPI_Comm copy;

static void *free_copy(void *unused) {
    gate("free");
    MPI_Comm_free(&copy);
    MPI_Barrier(WORLD);
    return unused;
}

/* A communicator may be freed while a call still uses it. For two ranks. */
static void freed(void) {
    pthread_t id;
    MPI_Comm_dup(WORLD, &copy);
    if (rank_in(WORLD) == 0) {
        pthread_create(&id, NULL, free_copy, NULL);
        MPI_Recv(&data, 1, MPI_INT, MPI_ANY_SOURCE, 0, copy, MPI_STATUS_IGNORE);
        pthread_join(id, NULL);
    } else {
        MPI_Barrier(WORLD);
        MPI_Send(&data, 1, MPI_INT, 0, 0, copy);
    }
}

static void *send_nothing(void *unused) {
    MPI_Send(&data, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD);
    return unused;
}

static void give_up(int number) { MPI_Abort(WORLD, number); }

static void watchdog(void) {
    pthread_t id;
    pthread_create(&id, NULL, send_nothing, NULL);
    pthread_join(id, NULL);
    signal(SIGALRM, give_up);
    ualarm(20000, 0);
    for (;;) send_nothing(NULL);
}

static jmp_buf back;
static void jump(MPI_Comm *comm, int *code, ...) { longjmp(back, 1); }
static void fail(void) { MPI_Send(&data, 1, MPI_INT, 99, 0, WORLD); }
static void succeed(void) { MPI_Barrier(WORLD); }

enum { STACK_BYTES = 1 << 20 };

static void run_on(char *stack, void (*work)(void)) {
    static ucontext_t caller, fiber;
    getcontext(&fiber);
    fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK_BYTES};
    fiber.uc_link = &caller;
    makecontext(&fiber, work, 0);
    if (!setjmp(back)) swapcontext(&caller, &fiber);
    munmap(stack, STACK_BYTES);
}

/* An error handler jumps off a stack that then goes away, and the next call is on a lower one. */
static void fibers(void) {
    MPI_Errhandler handler;
    MPI_Comm_create_errhandler(jump, &handler);
    MPI_Comm_set_errhandler(WORLD, handler);
    char *stacks = mmap(NULL, 2 * STACK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    run_on(stacks + STACK_BYTES, fail);
    run_on(stacks, succeed);
}

int main(int argc, char **argv) {
    int provided;
    int level = strcmp(argv[1], "fibers") ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE;
    MPI_Init_thread(&argc, &argv, level, &provided);
    CASE(freed);
    CASE(watchdog);
    CASE(fibers);
    return MPI_Finalize();
}
