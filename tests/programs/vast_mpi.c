/* Just enough of an MPICH to be rank 0 of a world of 100,000, where every send succeeds at once. */
#include <string.h>

#define BOTH(name, ...)                     \
    int PMPI_##name(__VA_ARGS__);           \
    int MPI_##name(__VA_ARGS__) __attribute__((alias("PMPI_" #name))); \
    int PMPI_##name(__VA_ARGS__)

enum { SIZE = 100000, WORLD = 0x44000000 };

BOTH(Init, int *argc, char ***argv) { return 0; }
BOTH(Finalize, void) { return 0; }
BOTH(Send, const void *buffer, int count, int type, int to, int tag, int comm) { return 0; }
BOTH(Put, const void *buffer, int count, int type, int to, long at, int room, int as, int window) { return 0; }
BOTH(Win_create, void *base, long size, int unit, int info, int comm, int *window) { *window = 1; return 0; }
BOTH(Comm_size, int comm, int *size) { *size = comm == WORLD ? SIZE : 1; return 0; }
BOTH(Comm_group, int comm, int *group) { *group = comm; return 0; }
BOTH(Group_size, int group, int *size) { *size = group == WORLD ? SIZE : 1; return 0; }
BOTH(Group_rank, int group, int *rank) { *rank = 0; return 0; }
BOTH(Type_size_x, int type, long *size) { *size = type >> 8 & 0xff; return 0; }

BOTH(Get_library_version, char *version, int *length) {
    *length = strlen(strcpy(version, "MPICH Version: 4.0"));
    return 0;
}
