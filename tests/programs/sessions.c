/* Two ranks that use a session and never call MPI_Init. Keeps books. */
#include "books.h"

int main(void) {
    MPI_Session session;
    MPI_Group world, reversed;
    MPI_Comm comm;
    int rank, values[3] = {0};
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &world);
    MPI_Group_rank(world, &rank);
    MPI_Group_incl(world, 2, (int[]){1, 0}, &reversed);
    CALL(Comm_create_from_group, reversed, "spc", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);

    /* The order is reversed, so the other process has our world rank here. */
    MOVE(Sendrecv_replace, 3 * INT, 3 * INT, values, 3, MPI_INT, rank, 0, rank, 0, comm,
         MPI_STATUS_IGNORE);
    book_sent(1 - rank, 3 * INT);
    book_received(1 - rank, 3 * INT);
    MOVE(Allreduce, INT, INT, MPI_IN_PLACE, values, 1, MPI_INT, MPI_SUM, comm);

#if MPI_VERSION * 10 + MPI_SUBVERSION >= 41
    static char attached[1 << 12];
    void *detached;
    int size;
    MPI_Request request;
    MPI_Session_attach_buffer(session, attached, sizeof attached);
    CALL(Session_flush_buffer, session);
    CALL(Session_iflush_buffer, session, &request);
    CALL(Wait, &request, MPI_STATUS_IGNORE);
    CALL(Session_detach_buffer, session, &detached, &size);
#endif

    CALL(Comm_free, &comm);
    MPI_Group_free(&reversed);
    MPI_Group_free(&world);
    save_books(rank);
    MPI_Session_finalize(&session);
    return 0;
}
