/* Calls every one-sided function between two ranks, and keeps books. */
#include "books.h"

enum { ROOM = 64 };
static int out[ROOM], in[ROOM], peer;

#define OUT(n) out, n, MPI_INT
#define IN(n) in, n, MPI_INT
#define THERE(n) peer, 0, n, MPI_INT

static void fenced(MPI_Win window) {
    CALL(Win_fence, 0, window);
    BIG(Put, 2 * INT, 0, OUT(2), THERE(2), window);
    BIG(Put, 0, 0, OUT(2), MPI_PROC_NULL, 0, 2, MPI_INT, window);
    CALL(Win_fence, 0, window);
    BIG(Get, 0, 3 * INT, IN(3), THERE(3), window);
    CALL(Win_fence, MPI_MODE_NOSUCCEED, window);
}

static void paired(MPI_Win window) {
    MPI_Group world, other;
    MPI_Comm_group(WORLD, &world);
    MPI_Group_incl(world, 1, &peer, &other);
    for (int polls = 0; polls < 2; polls++) {
        CALL(Win_post, other, 0, window);
        CALL(Win_start, other, 0, window);
        BIG(Accumulate, 5 * INT, 0, OUT(5), THERE(5), MPI_SUM, window);
        CALL(Win_complete, window);
        int done = 0;
        while (polls && !done) CALL(Win_test, window, &done);
        if (!polls) CALL(Win_wait, window);
    }
}

static void locked(MPI_Win window) {
    CALL(Win_lock, MPI_LOCK_EXCLUSIVE, peer, 0, window);
    BIG(Get_accumulate, 7 * INT, 7 * INT, OUT(7), IN(7), THERE(7), MPI_SUM, window);
    CALL(Win_flush, peer, window);
    /* With MPI_NO_OP the origin is ignored. */
    BIG(Get_accumulate, 0, 11 * INT, OUT(11), IN(11), THERE(11), MPI_NO_OP, window);
    CALL(Win_flush_local, peer, window);
    MOVE(Fetch_and_op, INT, INT, out, in, MPI_INT, peer, 0, MPI_SUM, window);
    CALL(Win_flush, peer, window);
    MOVE(Compare_and_swap, INT, INT, out, out + 1, in, MPI_INT, peer, 0, window);
    CALL(Win_unlock, peer, window);
}

static void with_requests(MPI_Win window) {
    MPI_Request request;
    CALL(Win_lock_all, 0, window);
    BIG(Rput, 13 * INT, 0, OUT(13), THERE(13), window, &request);
    CALL(Wait, &request, MPI_STATUS_IGNORE);
    CALL(Win_flush_all, window);
    BIG(Rget, 0, 17 * INT, IN(17), THERE(17), window, &request);
    CALL(Wait, &request, MPI_STATUS_IGNORE);
    BIG(Raccumulate, 19 * INT, 0, OUT(19), THERE(19), MPI_SUM, window, &request);
    CALL(Wait, &request, MPI_STATUS_IGNORE);
    BIG(Rget_accumulate, 23 * INT, 23 * INT, OUT(23), IN(23), THERE(23), MPI_SUM, window, &request);
    CALL(Wait, &request, MPI_STATUS_IGNORE);
    CALL(Win_flush_local_all, window);
    CALL(Win_sync, window);
    CALL(Win_unlock_all, window);
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    peer = 1 - rank_in(WORLD);
    MPI_Win window;
    void *base;
    BIG(Win_allocate, 0, 0, sizeof in, INT, MPI_INFO_NULL, WORLD, &base, &window);
    fenced(window);
    paired(window);
    CALL(Barrier, WORLD);
    locked(window);
    CALL(Barrier, WORLD);
    with_requests(window);
    CALL(Win_free, &window);

    BIG(Win_create, 0, 0, in, sizeof in, INT, MPI_INFO_NULL, WORLD, &window);
    CALL(Win_free, &window);
    BIG(Win_allocate_shared, 0, 0, sizeof in, INT, MPI_INFO_NULL, WORLD, &base, &window);
    CALL(Win_free, &window);
    CALL(Win_create_dynamic, MPI_INFO_NULL, WORLD, &window);
    CALL(Win_free, &window);
    save_books(1 - peer);
    MPI_Finalize();
    return 0;
}
