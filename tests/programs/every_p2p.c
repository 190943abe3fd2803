/* Calls every point-to-point function between two ranks, and keeps books. */
#include "books.h"

enum { ROOM = 100, TAG = 5 };
static int out[ROOM], in[ROOM], peer;
static MPI_Status status, statuses[2];

/* Every message has a size of its own, so that bytes under the wrong function show. */
static int next_message(void) {
    static int count;
    count++;
    book_sent(peer, count * INT);
    book_received(peer, count * INT);
    return count;
}

#define OUT(n) out, n, MPI_INT, peer, TAG
#define IN in, ROOM, MPI_INT, peer, TAG

/* The barrier lets a ready send follow. */
static int post_receive(MPI_Request *request) {
    int n = next_message();
    BIG(Irecv, 0, n * INT, IN, WORLD, request);
    CALL(Barrier, WORLD);
    return n;
}

#define SEND_MODE(blocking, immediate, persistent)             \
    do {                                                       \
        MPI_Request requests[2];                               \
        int n = post_receive(&requests[0]);                    \
        BIG(blocking, n * INT, 0, OUT(n), WORLD);              \
        CALL(Wait, &requests[0], &status);                     \
        n = post_receive(&requests[0]);                        \
        BIG(immediate, n * INT, 0, OUT(n), WORLD, &requests[1]); \
        CALL(Waitall, 2, requests, statuses);                  \
        n = post_receive(&requests[0]);                        \
        BIG(persistent, 0, 0, OUT(n), WORLD, &requests[1]);    \
        MOVE(Start, n * INT, 0, &requests[1]);                 \
        CALL(Waitall, 2, requests, statuses);                  \
        CALL(Request_free, &requests[1]);                      \
    } while (0)

static void send_modes(void) {
    static char attached[1 << 16];
    void *detached;
    Count size;
    MPI_Buffer_attach(attached, sizeof attached);
    SEND_MODE(Send, Isend, Send_init);
    SEND_MODE(Bsend, Ibsend, Bsend_init);
    SEND_MODE(Rsend, Irsend, Rsend_init);
    SEND_MODE(Ssend, Issend, Ssend_init);
    BIG(Buffer_detach, 0, 0, &detached, &size);
}

static void receive_modes(void) {
    for (int mode = 0; mode < 4; mode++) {
        MPI_Request send, receive;
        MPI_Message message;
        int n = next_message(), found = 0;
        BIG(Isend, n * INT, 0, OUT(n), WORLD, &send);
        if (mode == 0) CALL(Probe, peer, TAG, WORLD, &status);
        while (mode == 1 && !found) CALL(Iprobe, peer, TAG, WORLD, &found, &status);
        if (mode < 2) BIG(Recv, 0, n * INT, IN, WORLD, &status);
        if (mode == 2) {
            CALL(Mprobe, MPI_ANY_SOURCE, TAG, WORLD, &message, MPI_STATUS_IGNORE);
            BIG(Mrecv, 0, n * INT, in, ROOM, MPI_INT, &message, MPI_STATUS_IGNORE);
        }
        if (mode == 3) {
            while (!found) CALL(Improbe, peer, MPI_ANY_TAG, WORLD, &found, &message, &status);
            BIG(Imrecv, 0, n * INT, in, ROOM, MPI_INT, &message, &receive);
            CALL(Wait, &receive, MPI_STATUS_IGNORE);
        }
        CALL(Wait, &send, MPI_STATUS_IGNORE);
    }
}

static void exchanges(void) {
    int n = next_message();
    BIG(Sendrecv, n * INT, n * INT, OUT(n), IN, WORLD, MPI_STATUS_IGNORE);
    n = next_message();
    BIG(Sendrecv_replace, n * INT, n * INT, OUT(n), peer, TAG, WORLD, &status);
#ifdef MOST_OF_MPI_4
    MPI_Request request;
    n = next_message();
    BIG(Isendrecv, n * INT, n * INT, OUT(n), in, n, MPI_INT, peer, TAG, WORLD, &request);
    CALL(Wait, &request, &status);
    n = next_message();
    BIG(Isendrecv_replace, n * INT, n * INT, OUT(n), peer, TAG, WORLD, &request);
    CALL(Wait, &request, &status);
#endif
}

/* The request follows a null one, so its index and the place of its status differ. */
static void complete(int way, MPI_Request request, MPI_Status *results) {
    MPI_Request requests[2] = {MPI_REQUEST_NULL, request};
    int done = 0, index, indices[2];
    while (way == 0 && !done) CALL(Test, &requests[1], &done, &status);
    while (way == 1 && !done) CALL(Testall, 2, requests, &done, results);
    while (way == 2 && !done) CALL(Testany, 2, requests, &index, &done, MPI_STATUS_IGNORE);
    while (way == 3 && !done) CALL(Testsome, 2, requests, &done, indices, results);
    while (way == 4 && !done) CALL(Request_get_status, request, &done, &status);
    if (way == 4 || way == 5) CALL(Waitall, 2, requests, results);
    if (way == 6) CALL(Waitany, 2, requests, &index, &status);
    if (way == 7) CALL(Waitsome, 2, requests, &done, indices, results);
#if MPI_VERSION * 10 + MPI_SUBVERSION >= 41
    while (way == 8 && !done) CALL(Request_get_status_all, 2, requests, &done, statuses);
    while (way == 9 && !done) CALL(Request_get_status_any, 2, requests, &index, &done, &status);
    while (way == 10 && !done) CALL(Request_get_status_some, 2, requests, &done, indices, statuses);
#endif
    if (way > 7) CALL(Wait, &requests[1], &status);
}

static void completions(MPI_Status *results) {
    MPI_Request request, persistent;
    BIG(Recv_init, 0, 0, IN, WORLD, &persistent);
    for (int way = 0; way < 11; way++) {
        int n = post_receive(&request);
        BIG(Send, n * INT, 0, OUT(n), WORLD);
        complete(way, request, results);

        n = next_message();
        MOVE(Startall, 0, n * INT, 1, &persistent);
        BIG(Send, n * INT, 0, OUT(n), WORLD);
        complete(way, persistent, results);
        /* The request is inactive now, so this receives nothing. */
        CALL(Wait, &persistent, &status);
    }
    CALL(Request_free, &persistent);
}

#ifdef MOST_OF_MPI_4
static void partitions(void) {
    MPI_Request requests[2];
    int arrived = 0, list[] = {3};
    CALL(Psend_init, out, 4, 6, MPI_INT, peer, TAG, WORLD, MPI_INFO_NULL, &requests[0]);
    CALL(Precv_init, in, 4, 6, MPI_INT, peer, TAG, WORLD, MPI_INFO_NULL, &requests[1]);
    MOVE(Startall, 24 * INT, 24 * INT, 2, requests);
    book_sent(peer, 24 * INT);
    book_received(peer, 24 * INT);
    CALL(Pready, 0, requests[0]);
    CALL(Pready_range, 1, 2, requests[0]);
    CALL(Pready_list, 1, list, requests[0]);
    CALL(Parrived, requests[1], 0, &arrived);
    CALL(Waitall, 2, requests, statuses);
    CALL(Request_free, &requests[0]);
    CALL(Request_free, &requests[1]);
}
#endif

#if MPI_VERSION * 10 + MPI_SUBVERSION >= 41
static void flushes(void) {
    static char attached[2][1 << 12];
    void *detached;
    Count size;
    MPI_Request request;
    MPI_Buffer_attach(attached[0], sizeof attached[0]);
    CALL(Buffer_flush);
    CALL(Buffer_iflush, &request);
    CALL(Wait, &request, &status);
    BIG(Buffer_detach, 0, 0, &detached, &size);
    MPI_Comm_attach_buffer(WORLD, attached[1], sizeof attached[1]);
    CALL(Comm_flush_buffer, WORLD);
    CALL(Comm_iflush_buffer, WORLD, &request);
    CALL(Wait, &request, &status);
    BIG(Comm_detach_buffer, 0, 0, WORLD, &detached, &size);
}
#endif

static int query(void *state, MPI_Status *result) {
    MPI_Status_set_cancelled(result, 0);
    return MPI_Status_set_elements(result, MPI_BYTE, 99);
}

static int release(void *state) { return MPI_SUCCESS; }
static int cancel(void *state, int completed) { return MPI_SUCCESS; }

/* Neither request receives anything, whatever its status says. */
static void empty_requests(void) {
    MPI_Request request;
    BIG(Irecv, 0, 0, in, ROOM, MPI_INT, peer, TAG + 1, WORLD, &request);
    CALL(Cancel, &request);
    CALL(Wait, &request, &status);
    CALL(Grequest_start, query, release, cancel, NULL, &request);
    MPI_Grequest_complete(request);
    CALL(Wait, &request, &status);
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    peer = 1 - rank_in(WORLD);
    send_modes();
    receive_modes();
    exchanges();
    completions(statuses);
    completions(MPI_STATUSES_IGNORE);
#ifdef MOST_OF_MPI_4
    partitions();
#endif
#if MPI_VERSION * 10 + MPI_SUBVERSION >= 41
    flushes();
#endif
    empty_requests();
    book("MPI_Wtime", 1, 0, 0);
    CHECK(MPI_Wtime() >= 0);
    save_books(1 - peer);
    MPI_Finalize();
    return 0;
}
