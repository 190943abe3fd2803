/* corners CASE: legal calls on two ranks that profilers are known to get wrong. Keeps books. */
#include <sys/mman.h>

#include "books.h"

static int rank, peer, out[64], in[64];
static MPI_Request request;
static MPI_Status status;

#define IN_PLACE MPI_IN_PLACE, 0, MPI_DATATYPE_NULL
#define IGNORED NULL, -1, MPI_DATATYPE_NULL
#define WAIT CALL(Wait, &request, MPI_STATUS_IGNORE)

static void in_place(void) {
    int counts[] = {2, 3}, places[] = {0, 8}, same[] = {3, 3}, offsets[] = {0, 8 * INT};
    MPI_Datatype types[] = {MPI_INT, MPI_INT};
    in[0] = rank + 1;
    MOVE(Allreduce, INT, INT, MPI_IN_PLACE, in, 1, MPI_INT, MPI_SUM, WORLD);
    CHECK(in[0] == 3);
    MOVE(Allgather, 3 * INT, 6 * INT, IN_PLACE, in, 3, MPI_INT, WORLD);
    MOVE(Allgatherv, counts[rank] * INT, 5 * INT, IN_PLACE, in, counts, places, MPI_INT, WORLD);
    MOVE(Alltoall, 6 * INT, 6 * INT, IN_PLACE, in, 3, MPI_INT, WORLD);
    MOVE(Alltoallv, 6 * INT, 6 * INT, MPI_IN_PLACE, NULL, NULL, MPI_DATATYPE_NULL, in, same, places,
         MPI_INT, WORLD);
    MOVE(Alltoallw, 6 * INT, 6 * INT, MPI_IN_PLACE, NULL, NULL, NULL, in, same, offsets, types,
         WORLD);
}

static void off_the_root(void) {
    int counts[] = {2, 3}, places[] = {0, 8};
    if (rank == 1) {
        MOVE(Gather, 3 * INT, 6 * INT, IN_PLACE, in, 3, MPI_INT, 1, WORLD);
        MOVE(Scatter, 6 * INT, 3 * INT, out, 3, MPI_INT, IN_PLACE, 1, WORLD);
        MOVE(Gatherv, 3 * INT, 5 * INT, IN_PLACE, in, counts, places, MPI_INT, 1, WORLD);
        MOVE(Scatterv, 5 * INT, 3 * INT, out, counts, places, MPI_INT, IN_PLACE, 1, WORLD);
        MOVE(Reduce, INT, INT, MPI_IN_PLACE, in, 1, MPI_INT, MPI_SUM, 1, WORLD);
    } else {
        MOVE(Gather, 3 * INT, 0, out, 3, MPI_INT, IGNORED, 1, WORLD);
        MOVE(Scatter, 0, 3 * INT, IGNORED, in, 3, MPI_INT, 1, WORLD);
        MOVE(Gatherv, 2 * INT, 0, out, 2, MPI_INT, NULL, NULL, NULL, MPI_DATATYPE_NULL, 1, WORLD);
        MOVE(Scatterv, 0, 2 * INT, NULL, NULL, NULL, MPI_DATATYPE_NULL, in, 2, MPI_INT, 1, WORLD);
        MOVE(Reduce, INT, 0, out, NULL, 1, MPI_INT, MPI_SUM, 1, WORLD);
    }
}

/* Libraries differ on whether this is an error. Only `comm` forgives one: asking for the size of
 * the null type would raise it on a communicator that does not. */
static void null_type(void) {
    MPI_Comm comm;
    int counts[] = {0, 0};
    MPI_Datatype types[] = {MPI_DATATYPE_NULL, MPI_DATATYPE_NULL};
    CALL(Comm_dup, WORLD, &comm);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    book("MPI_Send", 2, 0, 0);
    MPI_Send(NULL, 0, MPI_DATATYPE_NULL, MPI_PROC_NULL, 0, comm);
    CHECK(MPI_Send(out, 1, MPI_DATATYPE_NULL, peer, 0, comm) != MPI_SUCCESS);
    book("MPI_Alltoallw", 1, 0, 0);
    MPI_Alltoallw(out, counts, counts, types, in, counts, counts, types, comm);
}

static void short_messages(void) {
    for (int count = 0; count < 3; count++) {
        MOVE(Isend, count * 3, 0, out, count * 3, MPI_BYTE, peer, 0, WORLD, &request);
        MOVE(Recv, 0, count * 3, in, sizeof in, MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD,
             MPI_STATUS_IGNORE);
        WAIT;
        book_sent(peer, count * 3);
        book_received(peer, count * 3);
    }
    /* Half of one element arrives. */
    MOVE(Sendrecv, INT, INT, out, 1, MPI_INT, peer, 7, in, 9, MPI_2INT, peer, 7, WORLD, &status);
    CHECK(status.MPI_SOURCE == peer && status.MPI_TAG == 7);
    book_sent(peer, INT);
    book_received(peer, INT);
}

static void null_process(void) {
    MPI_Message message;
#define NOWHERE(buffer) buffer, 9, MPI_INT, MPI_PROC_NULL, 0
    CALL(Send, NOWHERE(out), WORLD);
    CALL(Recv, NOWHERE(in), WORLD, MPI_STATUS_IGNORE);
    CALL(Sendrecv, NOWHERE(out), NOWHERE(in), WORLD, &status);
    CALL(Isend, NOWHERE(out), WORLD, &request);
    WAIT;
    CALL(Irecv, NOWHERE(in), WORLD, &request);
    WAIT;
    CALL(Mprobe, MPI_PROC_NULL, 0, WORLD, &message, &status);
    CALL(Mrecv, in, 9, MPI_INT, &message, &status);
    CALL(Send_init, NOWHERE(out), WORLD, &request);
    CALL(Start, &request);
    WAIT;
    CALL(Request_free, &request);
}

static void cancelled(void) {
    CALL(Irecv, in, 9, MPI_INT, peer, 0, WORLD, &request);
    CALL(Cancel, &request);
    WAIT;
    CALL(Recv_init, in, 9, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, &request);
    CALL(Start, &request);
    CALL(Cancel, &request);
    WAIT;
    CALL(Request_free, &request);
}

#define FAIL(name, ...)                                \
    do {                                               \
        book("MPI_" #name, 1, 0, 0);                   \
        CHECK(MPI_##name(__VA_ARGS__) != MPI_SUCCESS); \
    } while (0)

static void errors(void) {
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    FAIL(Send, out, 1, MPI_INT, 99, 0, WORLD);
    FAIL(Send, out, -1, MPI_INT, peer, 0, WORLD);
    FAIL(Send, out, 1, MPI_INT, peer, -9, WORLD);
    FAIL(Send, out, 1, MPI_INT, peer, 0, MPI_COMM_NULL);
    FAIL(Isend, out, 1, MPI_INT, 99, 0, WORLD, &request);
    FAIL(Recv, in, 1, MPI_INT, 99, 0, WORLD, &status);
    FAIL(Irecv, in, 1, MPI_INT, 99, 0, WORLD, &request);
    FAIL(Bcast, in, 1, MPI_INT, 99, WORLD);
    FAIL(Allreduce, out, in, 1, MPI_INT, MPI_OP_NULL, WORLD);
    FAIL(Barrier, MPI_COMM_NULL);
}

/* The communicator and the type are gone, and their handles reused, when the receive completes. */
static void freed_while_pending(void) {
    MPI_Comm reversed, next;
    MPI_Datatype triple, other;
    CALL(Comm_split, WORLD, 0, -rank, &reversed);
    MPI_Type_contiguous(3, MPI_INT, &triple);
    MPI_Type_commit(&triple);
    MOVE(Irecv, 0, 6 * INT, in, 5, triple, MPI_ANY_SOURCE, 0, reversed, &request);
    MOVE(Send, 6 * INT, 0, out, 2, triple, rank, 0, reversed);
    book_sent(peer, 6 * INT);
    book_received(peer, 6 * INT);
    MPI_Type_free(&triple);
    CALL(Comm_free, &reversed);
    MPI_Type_contiguous(7, MPI_INT, &other);
    CALL(Comm_dup, WORLD, &next);
    WAIT;
    MPI_Type_free(&other);
}

static void swap_on(MPI_Comm comm) {
    int other = 1 - rank_in(comm);
    MOVE(Sendrecv, INT, INT, out, 1, MPI_INT, other, 0, in, 1, MPI_INT, other, 0, comm, &status);
    book_sent(peer, INT);
    book_received(peer, INT);
}

static int free_attribute(MPI_Comm comm, int key, void *value, void *extra) {
    return MPI_Comm_free(value);
}

/* A library's private communicator is freed inside the user's MPI_Comm_free. */
static void freed_by_callback(void) {
    MPI_Comm outer, inner, reused[2];
    int key;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, free_attribute, &key, NULL);
    CALL(Comm_dup, WORLD, &outer);
    CALL(Comm_split, WORLD, 0, -rank, &inner);
    swap_on(inner);
    MPI_Comm_set_attr(outer, key, &inner);
    CALL(Comm_free, &outer);
    for (int i = 0; i < 2; i++) CALL(Comm_dup, WORLD, &reused[i]);
    for (int i = 0; i < 2; i++) swap_on(reused[i]);
}

/* More requests at once than any small table holds. */
static void many_requests(void) {
    enum { MANY = 5000 };
    static MPI_Request requests[MANY];
    static int values[MANY];
    for (int i = 0; i < MANY; i++) {
        MOVE(Irecv, 0, INT, &values[i], 1, MPI_INT, 0, 0, MPI_COMM_SELF, &requests[i]);
        book_received(rank, INT);
    }
    for (int i = 0; i < MANY; i++) {
        MOVE(Send, INT, 0, out, 1, MPI_INT, 0, 0, MPI_COMM_SELF);
        book_sent(rank, INT);
    }
    CALL(Waitall, MANY, requests, MPI_STATUSES_IGNORE);
}

/* A broadcast to nobody describes 5 GiB and touches none of it. */
static void huge(void) {
    long bytes = 5L << 30;
    void *buffer = mmap(NULL, bytes, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    CHECK(buffer != MAP_FAILED);
    MOVE(Bcast, bytes, 0, buffer, bytes / sizeof(double), MPI_DOUBLE, 0, MPI_COMM_SELF);
#ifdef LARGE
    BIG(Bcast, bytes, 0, buffer, bytes, MPI_BYTE, 0, MPI_COMM_SELF);
#endif
}

/* 4 GiB and a bit really move, and a status must tell. Rank 0 sends untouched pages. */
static void huge_message(void) {
    long bytes = (1L << 32) + 8;
    void *buffer = calloc(bytes, 1);
    CHECK(buffer);
#ifdef LARGE
#define HUGE buffer, bytes, MPI_BYTE
#else
#define HUGE buffer, bytes / sizeof(double), MPI_DOUBLE
#endif
    if (rank == 0) BIG(Send, bytes, 0, HUGE, 1, 0, WORLD);
    if (rank == 1) BIG(Recv, 0, bytes, HUGE, 0, 0, WORLD, MPI_STATUS_IGNORE);
    (rank == 0 ? book_sent : book_received)(peer, bytes);
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    rank = rank_in(WORLD);
    peer = 1 - rank;
    CASE(in_place);
    CASE(off_the_root);
    CASE(null_type);
    CASE(short_messages);
    CASE(null_process);
    CASE(cancelled);
    CASE(errors);
    CASE(freed_while_pending);
    CASE(freed_by_callback);
    CASE(many_requests);
    CASE(huge);
    CASE(huge_message);
    CHECK(function_books[0].name);
    save_books(rank);
    MPI_Finalize();
    return 0;
}
