/* Finding and reading pvars, for the programs that check them. */
#ifndef PVARS_H
#define PVARS_H

#include "common.h"

#define OK(call) CHECK((call) == MPI_SUCCESS)

typedef unsigned long long Value;

typedef struct {
    char name[256], description[512];
    int verbosity, class, bind, read_only, continuous, atomic;
    MPI_Datatype type;
    MPI_T_enum enumeration;
} Info;

typedef struct {
    MPI_T_pvar_session session;
    MPI_T_pvar_handle handle;
    int count;
} Pvar;

static inline void start_tools(void) {
    int provided;
    OK(MPI_T_init_thread(MPI_THREAD_SINGLE, &provided));
}

static inline int get_info(int index, Info *info) {
    int name_len = sizeof info->name, description_len = sizeof info->description;
    return PMPI_T_pvar_get_info(index, info->name, &name_len, &info->verbosity, &info->class,
                                &info->type, &info->enumeration, info->description,
                                &description_len, &info->bind, &info->read_only, &info->continuous,
                                &info->atomic);
}

/* By enumeration. The name must be there exactly once. */
static inline int index_of(const char *name) {
    int count, found = -1;
    Info info;
    OK(MPI_T_pvar_get_num(&count));
    for (int index = 0; index < count; index++) {
        if (get_info(index, &info) != MPI_SUCCESS || strcmp(info.name, name)) continue;
        CHECK(found < 0);
        found = index;
    }
    if (found < 0) fprintf(stderr, "no pvar %s\n", name);
    CHECK(found >= 0);
    return found;
}

/* A started handle on a counter, in a session of its own. */
static inline Pvar watch(const char *counter) {
    char name[256];
    Pvar pvar;
    snprintf(name, sizeof name, "runtime_spc_%s", counter);
    OK(MPI_T_pvar_session_create(&pvar.session));
    OK(MPI_T_pvar_handle_alloc(pvar.session, index_of(name), NULL, &pvar.handle, &pvar.count));
    OK(MPI_T_pvar_start(pvar.session, pvar.handle));
    return pvar;
}

static inline Value value_of(Pvar pvar) {
    Value value;
    CHECK(pvar.count == 1);
    OK(MPI_T_pvar_read(pvar.session, pvar.handle, &value));
    return value;
}

#endif
