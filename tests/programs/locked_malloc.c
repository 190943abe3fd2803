/* A program with a malloc of its own, for -finstrument-functions. Code runs for the first time, and
 * often enough to fill a buffer, while malloc holds its lock. Where a real one would deadlock on
 * being entered again, this one exits. */
#include <pthread.h>
#include <signal.h>

#include "common.h"

#define UNSEEN __attribute__((no_instrument_function))

void *__libc_malloc(size_t);
void *__libc_calloc(size_t, size_t);
void *__libc_realloc(void *, size_t);
void __libc_free(void *);

static __thread int is_locked;
static __thread void (*under_lock)(void);

UNSEEN static void pass_lock(void) {
    if (is_locked++) _exit(99);
    if (under_lock) under_lock();
    is_locked = 0;
}

UNSEEN void *malloc(size_t size) { return pass_lock(), __libc_malloc(size); }
UNSEEN void *calloc(size_t count, size_t size) { return pass_lock(), __libc_calloc(count, size); }
UNSEEN void *realloc(void *block, size_t size) { return pass_lock(), __libc_realloc(block, size); }
UNSEEN void free(void *block) { pass_lock(), __libc_free(block); }

static void split(void) {}
static void handler(int number) { (void)number; }
UNSEEN static void interrupt(void) { raise(SIGUSR1); }

UNSEEN static void *allocate(void *work) {
    under_lock = work;
    for (int i = 0; i < 20000; i++) free(malloc(8));
    under_lock = NULL;
    return NULL;
}

/* In a thread that has a file, and in one that has none yet. */
UNSEEN static void allocate_twice(void (*work)(void)) {
    pthread_t id;
    pthread_create(&id, NULL, allocate, work);
    pthread_join(id, NULL);
    allocate(work);
}

static void helper(void) { allocate_twice(split); }

static void signalled(void) {
    signal(SIGUSR1, handler);
    allocate_twice(interrupt);
}

int main(int argc, char **argv) {
    int provided;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    CASE(helper);
    CASE(signalled);
    return MPI_Finalize();
}
