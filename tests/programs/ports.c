/* Two ranks meet through a port, as strangers would, and exchange a message. Keeps books. */
#include "books.h"

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    int rank = rank_in(WORLD), value = 0;
    char port[MPI_MAX_PORT_NAME] = "";
    MPI_Comm link;
    if (rank == 0) MPI_Open_port(MPI_INFO_NULL, port);
    MOVE(Bcast, !rank * sizeof port, rank * sizeof port, port, sizeof port, MPI_CHAR, 0, WORLD);
    if (rank == 0) CALL(Comm_accept, port, MPI_INFO_NULL, 0, MPI_COMM_SELF, &link);
    if (rank == 1) CALL(Comm_connect, port, MPI_INFO_NULL, 0, MPI_COMM_SELF, &link);
    MOVE(Sendrecv_replace, INT, INT, &value, 1, MPI_INT, 0, 0, 0, 0, link, MPI_STATUS_IGNORE);
    book_sent(1 - rank, INT);
    book_received(1 - rank, INT);
    CALL(Comm_disconnect, &link);
    save_books(rank);
    MPI_Finalize();
    return 0;
}
