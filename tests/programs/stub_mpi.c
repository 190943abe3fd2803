/* A stand-in MPI for serial builds, with no PMPI_ names. With -DUNKNOWN it has them, and is a
 * library that spc has never heard of. */
#include <string.h>

int MPI_Init(int *argc, char ***argv) { return 0; }

int MPI_Allreduce(const int *in, int *out, int count, int type, int op, int comm) {
    memcpy(out, in, count * sizeof *in);
    return 17;
}

int MPI_Finalize(void) { return 0; }

#ifdef UNKNOWN
int PMPI_Init(int *argc, char ***argv) { return 0; }

int PMPI_Get_library_version(char *version, int *length) {
    *length = strlen(strcpy(version, "Homemade MPI 0.1"));
    return 0;
}
#endif
