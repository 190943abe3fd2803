/* Makes a communicator in every way that two ranks can by themselves, sends a message through
 * each, and keeps books. */
#include "books.h"

static int rank;

/* Exchanges a message with the other process, whatever its rank here. */
static void use(MPI_Comm *comm) {
    int inter, value = 0;
    MPI_Comm_test_inter(*comm, &inter);
    int other = inter ? 0 : 1 - rank_in(*comm);
    MOVE(Sendrecv_replace, INT, INT, &value, 1, MPI_INT, other, 0, other, 0, *comm,
         MPI_STATUS_IGNORE);
    book_sent(1 - rank, INT);
    book_received(1 - rank, INT);
    CALL(Comm_free, comm);
}

static MPI_Comm made;

#define MAKE(name, ...)                 \
    do {                                \
        CALL(name, __VA_ARGS__, &made); \
        use(&made);                     \
    } while (0)

static void topologies(void) {
    int two = 2, yes = 1, other = 1 - rank, ends[] = {1, 2}, edges[] = {1, 0};
    MPI_Comm line;
    CALL(Cart_create, WORLD, 1, &two, &yes, 1, &line);
    MAKE(Cart_sub, line, &yes);
    use(&line);
    MAKE(Graph_create, WORLD, 2, ends, edges, 1);
    MAKE(Dist_graph_create, WORLD, 1, &rank, &yes, &other, &yes, MPI_INFO_NULL, 1);
    MAKE(Dist_graph_create_adjacent, WORLD, 1, &other, &yes, 1, &other, &yes, MPI_INFO_NULL, 1);
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    rank = rank_in(WORLD);
    MPI_Group world, reversed;
    MPI_Request request;
    MPI_Comm inter;
    MPI_Comm_group(WORLD, &world);
    MPI_Group_incl(world, 2, (int[]){1, 0}, &reversed);

    MAKE(Comm_dup, WORLD);
    MAKE(Comm_dup_with_info, WORLD, MPI_INFO_NULL);
    MAKE(Comm_split, WORLD, 0, -rank);
    MAKE(Comm_split_type, WORLD, MPI_COMM_TYPE_SHARED, -rank, MPI_INFO_NULL);
    MAKE(Comm_create, WORLD, reversed);
    MAKE(Comm_create_group, WORLD, reversed, 7);
    CALL(Comm_idup, WORLD, &made, &request);
    CALL(Wait, &request, MPI_STATUS_IGNORE);
    use(&made);
    CALL(Intercomm_create, MPI_COMM_SELF, 0, WORLD, 1 - rank, 7, &inter);
    MAKE(Intercomm_merge, inter, rank == 0);
    use(&inter);
    topologies();
    CALL(Comm_dup, WORLD, &made);
    CALL(Comm_disconnect, &made);
#ifdef MOST_OF_MPI_4
    MPI_Group mine, theirs;
    MPI_Group_incl(world, 1, &rank, &mine);
    MPI_Group_excl(world, 1, &rank, &theirs);
    MAKE(Intercomm_create_from_groups, mine, 0, theirs, 0, "spc", MPI_INFO_NULL,
         MPI_ERRORS_ARE_FATAL);
    CALL(Comm_idup_with_info, WORLD, MPI_INFO_NULL, &made, &request);
    CALL(Wait, &request, MPI_STATUS_IGNORE);
    use(&made);
#endif
    save_books(rank);
    MPI_Finalize();
    return 0;
}
