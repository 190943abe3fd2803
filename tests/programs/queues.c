/* queues CASE: makes messages unexpected, or not, in numbers that it knows. Two ranks. */
#include <pthread.h>

#include "pvars.h"

enum { SMALL = 8, MEDIUM = 1000, LARGE = 100000, MESSAGES = 12 };
static char out[LARGE], in[MESSAGES][LARGE];
static int rank;

static void receive(MPI_Comm comm, int source, int tag) {
    MPI_Recv(in[0], LARGE, MPI_BYTE, source, tag, comm, MPI_STATUS_IGNORE);
}

/* Rank 0 sends messages of all sizes, and rank 1 waits until the last has arrived. */
static void flood(MPI_Comm comm, int to, MPI_Request *requests) {
    for (int tag = 0; rank == 0 && tag < MESSAGES; tag++) {
        int bytes = (int[]){SMALL, MEDIUM, LARGE}[tag % 3];
        MPI_Isend(out, bytes, MPI_BYTE, to, tag, comm, &requests[tag]);
    }
    if (rank == 1) MPI_Probe(0, MESSAGES - 1, comm, MPI_STATUS_IGNORE);
}

/* The messages are sent while rank 1 may still be in MPI_Init. */
static void held(void) {
    MPI_Request requests[MESSAGES];
    flood(WORLD, 1, requests);
    if (rank == 0) MPI_Waitall(MESSAGES, requests, MPI_STATUSES_IGNORE);
    if (rank == 1) gate("held");
    for (int tag = 0; rank == 1 && tag < MESSAGES; tag++) receive(WORLD, 0, tag);
}

/* The messages arrive while rank 1 is blocked, until rank 0 passes its gate. */
static void blocked(void) {
    for (int tag = 1; rank == 0 && tag <= 5; tag++) MPI_Send(out, SMALL, MPI_BYTE, 1, tag, WORLD);
    if (rank == 0) gate("sent");
    if (rank == 0) MPI_Send(out, SMALL, MPI_BYTE, 1, 0, WORLD);
    for (int tag = 0; rank == 1 && tag <= 5; tag++) receive(WORLD, 0, tag);
}

static void take_in_every_way(MPI_Comm comm, int peer) {
    MPI_Request requests[MESSAGES];
    MPI_Message message;
    int flag;
    Pvar level = watch("OMPI_SPC_UNEXPECTED_IN_QUEUE");
    flood(comm, peer, requests);
    if (rank == 0) {
        MPI_Waitall(MESSAGES, requests, MPI_STATUSES_IGNORE);
        receive(comm, peer, 0);
        return;
    }
    MPI_Iprobe(0, 0, comm, &flag, MPI_STATUS_IGNORE);
    CHECK(flag && value_of(level) == MESSAGES);
    for (int tag = 0; tag < 3; tag++) receive(comm, MPI_ANY_SOURCE, MPI_ANY_TAG);
    CHECK(value_of(level) == 9);
    for (int tag = 3; tag < 6; tag++) {
        if (tag == 3) MPI_Mprobe(0, tag, comm, &message, MPI_STATUS_IGNORE);
        if (tag != 3) MPI_Improbe(0, tag, comm, &flag, &message, MPI_STATUS_IGNORE);
        MPI_Mrecv(in[0], LARGE, MPI_BYTE, &message, MPI_STATUS_IGNORE);
    }
    CHECK(value_of(level) == 6);
    for (int tag = 6; tag < 9; tag++) {
        MPI_Recv_init(in[0], LARGE, MPI_BYTE, 0, tag, comm, requests);
        MPI_Start(requests);
        MPI_Wait(requests, MPI_STATUS_IGNORE);
        MPI_Request_free(requests);
    }
    CHECK(value_of(level) == 3);
    for (int tag = 11; tag >= 9; tag--) receive(comm, 0, tag);
    CHECK(value_of(level) == 0);
    MPI_Send(out, 0, MPI_BYTE, 0, 0, comm);
}

static void every_way(void) {
    MPI_Comm inter;
    start_tools();
    MPI_Intercomm_create(MPI_COMM_SELF, 0, WORLD, 1 - rank, 99, &inter);
    take_in_every_way(WORLD, 1 - rank);
    take_in_every_way(inter, 0);
    MPI_Comm_free(&inter);
}

#ifdef MOST_OF_MPI_4
static void session(void) {
    MPI_Session session;
    MPI_Group group;
    MPI_Comm comm;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "queues", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    rank = rank_in(comm);
    start_tools();
    take_in_every_way(comm, 1 - rank);
    MPI_T_finalize();
    MPI_Comm_free(&comm);
    MPI_Group_free(&group);
    MPI_Session_finalize(&session);
    exit(0);
}
#endif

/* Rank 1 posts every receive first. Rank 0 sends 7 messages eagerly, and 5 with a handshake. */
static void expected(void) {
    MPI_Request requests[MESSAGES];
    if (rank == 1) {
        for (int i = 0; i < MESSAGES; i++) MPI_Irecv(in[i], LARGE, MPI_BYTE, 0, 0, WORLD, &requests[i]);
        MPI_Send(out, 0, MPI_BYTE, 0, 0, WORLD);
        MPI_Waitall(MESSAGES, requests, MPI_STATUSES_IGNORE);
        return;
    }
    receive(WORLD, 1, 0);
    MPI_Buffer_attach(in, sizeof in);
    for (int i = 0; i < 3; i++) {
        int bytes = (int[]){SMALL, MEDIUM, LARGE}[i];
        MPI_Send(out, bytes, MPI_BYTE, 1, 0, WORLD);
        MPI_Bsend(out, bytes, MPI_BYTE, 1, 0, WORLD);
        MPI_Send_init(out, bytes, MPI_BYTE, 1, 0, WORLD, requests);
        MPI_Start(requests);
        MPI_Wait(requests, MPI_STATUS_IGNORE);
        MPI_Request_free(requests);
    }
    MPI_Ssend(out, SMALL, MPI_BYTE, 1, 0, WORLD);
    MPI_Ssend(out, LARGE, MPI_BYTE, 1, 0, WORLD);
    MPI_Rsend(out, SMALL, MPI_BYTE, 1, 0, WORLD);
}

/* Each of its messages waits in the queue, which the other threads use too. */
static void *talk_to_self(void *tag) {
    char byte = 0;
    for (int i = 0; i < 2000; i++) {
        MPI_Send(&byte, 1, MPI_BYTE, 0, *(int *)tag, MPI_COMM_SELF);
        MPI_Probe(0, *(int *)tag, MPI_COMM_SELF, MPI_STATUS_IGNORE);
        MPI_Recv(&byte, 1, MPI_BYTE, 0, *(int *)tag, MPI_COMM_SELF, MPI_STATUS_IGNORE);
    }
    return NULL;
}

static void threads(void) {
    pthread_t threads[3];
    int tags[] = {0, 1, 2};
    for (int i = 0; i < 3; i++) pthread_create(&threads[i], NULL, talk_to_self, &tags[i]);
    for (int i = 0; i < 3; i++) pthread_join(threads[i], NULL);
}

int main(int argc, char **argv) {
    int provided;
    CHECK(argc == 2);
#ifdef MOST_OF_MPI_4
    CASE(session);
#endif
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE * !strcmp(argv[1], "threads"), &provided);
    rank = rank_in(WORLD);
    CASE(held);
    CASE(blocked);
    CASE(every_way);
    CASE(expected);
    CASE(threads);
    return MPI_Finalize();
}
