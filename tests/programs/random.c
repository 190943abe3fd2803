/* random SEED STEPS: random traffic on communicators and datatypes that keep being replaced, so
 * that their handles are reused. All ranks draw the same numbers, and keep their own books. */
#include "books.h"

enum { COMMS = 4, TYPES = 4, MAX_BATCH = 6, MAX_COUNT = 300, ROOM = 1 << 16 };

static int me, world_size;
static char out[ROOM], in[MAX_BATCH][ROOM];
static unsigned long long state;

/* `size` counts the ranks that this process can address. The arrays go by world rank. */
static struct {
    MPI_Comm handle;
    int inter, size, colours[MAX_RANKS], places[MAX_RANKS];
} comms[COMMS];

static struct {
    MPI_Datatype handle;
    long bytes;
} types[TYPES];

static int draw(int limit) {
    state = state * 6364136223846793005ULL + 1442695040888963407ULL;
    return (state >> 33) % limit;
}

static void new_type(int slot) {
    int blocks = 1 + draw(3), length = 1 + draw(4);
    MPI_Type_vector(blocks, length, length + 1, MPI_INT, &types[slot].handle);
    MPI_Type_commit(&types[slot].handle);
    types[slot].bytes = blocks * length * INT;
}

/* Shuffles the world, and keeps it whole, cuts it in two, or joins the halves as two groups. */
static void new_comm(int slot) {
    int order[MAX_RANKS], shape = draw(3), cut = shape ? 1 + draw(world_size - 1) : world_size;
    for (int i = 0; i < world_size; i++) {
        int j = draw(i + 1);
        order[i] = j < i ? order[j] : i;
        order[j] = i;
    }
    typeof(comms[0]) *comm = &comms[slot];
    for (int i = 0; i < world_size; i++) {
        comm->colours[order[i]] = i >= cut;
        comm->places[order[i]] = i >= cut ? i - cut : i;
    }
    CALL(Comm_split, WORLD, comm->colours[me], comm->places[me], &comm->handle);
    comm->inter = shape == 2;
    if (comm->inter) {
        MPI_Comm half = comm->handle;
        CALL(Intercomm_create, half, 0, WORLD, order[comm->colours[me] ? 0 : cut], 1, &comm->handle);
        CALL(Comm_free, &half);
    }
    comm->size = comm->colours[me] != comm->inter ? world_size - cut : cut;
}

static void complete(int way, int count, MPI_Request *requests) {
    MPI_Status room[MAX_BATCH], *statuses = way % 2 ? room : MPI_STATUSES_IGNORE;
    MPI_Status *status = way % 2 ? room : MPI_STATUS_IGNORE;
    int indices[MAX_BATCH], index;
    for (int left = count, done; left > 0; left -= done) {
        done = 1;
        switch (way / 2) {
        case 0: CALL(Wait, &requests[left - 1], status); break;
        case 1: CALL(Waitany, count, requests, &index, status); break;
        case 2: CALL(Waitsome, count, requests, &done, indices, statuses); break;
        case 3: CALL(Waitall, count, requests, statuses); done = left; break;
        case 4: CALL(Test, &requests[left - 1], &done, status); break;
        case 5: CALL(Testany, count, requests, &index, &done, status); break;
        case 6: CALL(Testsome, count, requests, &done, indices, statuses); break;
        default: CALL(Testall, count, requests, &done, statuses); done *= left;
        }
    }
}

/* Several messages between random ranks, all in flight at once. Tags tell them apart. */
static void batch(void) {
    static int tag;
    MPI_Request receives[MAX_BATCH], sends[MAX_BATCH];
    int receive_count = 0, send_count = 0;
    for (int messages = 1 + draw(MAX_BATCH); messages > 0; messages--) {
        typeof(comms[0]) *comm = &comms[draw(COMMS)];
        typeof(types[0]) *type = &types[draw(TYPES)];
        int from = draw(world_size), to = draw(world_size), count = draw(MAX_COUNT);
        int any_source = draw(2), receive_mode = draw(2), send_mode = draw(3);
        long bytes = count * type->bytes;
        if ((comm->colours[from] != comm->colours[to]) != comm->inter) continue;
        tag = (tag + 1) % 30000;
#define ARGUMENTS(buffer, count, rank) buffer, count, type->handle, rank, tag, comm->handle, request
        if (me == to) {
            int source = any_source ? MPI_ANY_SOURCE : comm->places[from];
            char *buffer = in[receive_count];
            MPI_Request *request = &receives[receive_count++];
            if (receive_mode == 0) MOVE(Irecv, 0, bytes, ARGUMENTS(buffer, MAX_COUNT, source));
            if (receive_mode == 1) CALL(Recv_init, ARGUMENTS(buffer, MAX_COUNT, source));
            if (receive_mode == 1) MOVE(Start, 0, bytes, request);
            book_received(from, bytes);
        }
        if (me == from) {
            MPI_Request *request = &sends[send_count++];
            if (send_mode == 0) MOVE(Isend, bytes, 0, ARGUMENTS(out, count, comm->places[to]));
            if (send_mode == 1) MOVE(Issend, bytes, 0, ARGUMENTS(out, count, comm->places[to]));
            if (send_mode == 2) CALL(Send_init, ARGUMENTS(out, count, comm->places[to]));
            if (send_mode == 2) MOVE(Startall, bytes, 0, 1, request);
            book_sent(to, bytes);
        }
    }
    complete(draw(16), receive_count, receives);
    complete(draw(16), send_count, sends);
    for (int i = 0; i < MAX_BATCH; i++) {
        if (i < receive_count && receives[i] != MPI_REQUEST_NULL) CALL(Request_free, &receives[i]);
        if (i < send_count && sends[i] != MPI_REQUEST_NULL) CALL(Request_free, &sends[i]);
    }
}

static void collective(void) {
    typeof(comms[0]) *comm = &comms[draw(COMMS)];
    typeof(types[0]) *type = &types[draw(TYPES)];
    int count = draw(MAX_COUNT / 4), root = draw(world_size), kind = draw(3);
    long one = count * type->bytes, all = one * comm->size;
#define BOTH out, count, type->handle, in[0], count, type->handle
    if (kind == 0) MOVE(Allgather, one, all, BOTH, comm->handle);
    if (kind == 1) MOVE(Alltoall, all, all, BOTH, comm->handle);
    int with_root = comm->colours[me] == comm->colours[root], place = comm->places[root];
    if (kind == 2 && comm->inter) {
        /* Only the other group sends, and the root's companions take no part. */
        place = !with_root ? place : me == root ? MPI_ROOT : MPI_PROC_NULL;
        MOVE(Gather, with_root ? 0 : one, me == root ? all : 0, BOTH, place, comm->handle);
    } else if (kind == 2 && with_root) {
        MOVE(Gather, one, me == root ? all : 0, BOTH, place, comm->handle);
    }
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    me = rank_in(WORLD);
    world_size = size_of(WORLD);
    state = atoi(argv[1]);
    for (int slot = 0; slot < COMMS; slot++) new_comm(slot);
    for (int slot = 0; slot < TYPES; slot++) new_type(slot);
    for (int steps = atoi(argv[2]); steps > 0; steps--) {
        int action = draw(20), comm = draw(COMMS), type = draw(TYPES);
        if (action == 0) {
            CALL(Comm_free, &comms[comm].handle);
            new_comm(comm);
        } else if (action < 4) {
            MPI_Type_free(&types[type].handle);
            new_type(type);
        } else if (action < 7) {
            collective();
        } else {
            batch();
        }
    }
    for (int slot = 0; slot < COMMS; slot++) CALL(Comm_free, &comms[slot].handle);
    for (int slot = 0; slot < TYPES; slot++) MPI_Type_free(&types[slot].handle);
    save_books(me);
    MPI_Finalize();
    return 0;
}
