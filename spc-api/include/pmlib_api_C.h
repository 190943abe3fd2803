/* PMlib's C interface, on spc's sections. There is nothing to link. docs/pmlib.md is the manual.
 *
 * The functions that take MPI handles exist if <mpi.h> is included first. */
#ifndef SPC_PMLIB_API_C_H
#define SPC_PMLIB_API_C_H

#include <stdio.h>
#include <stdlib.h>

#include "spc.h"

#ifdef __cplusplus
extern "C" {
#endif

enum spc_pm_part_ {
    SPC_PM_CHOSEN_,
    SPC_PM_BASIC_,
    SPC_PM_RANKS_,
    SPC_PM_THREADS_,
    SPC_PM_LEGEND_,
    SPC_PM_GROUP_,
    SPC_PM_COLOURS_
};

struct spc_pm_print_ {
    int32_t part, number, legend, in_listed_order;
    const int *members;
    int32_t member_count, fortran_group;
    const char *comment;
    size_t comment_len;
    FILE *stream;
    const char *path;
    size_t path_len;
};

struct spc_pm_ {
    void (*initialize)(void);
    void (*set_properties)(const char *, size_t, int32_t, int32_t);
    void (*start)(const char *, size_t);
    void (*stop)(const char *, size_t, double);
    void (*reset)(const char *, size_t);
    void (*print)(const struct spc_pm_print_ *);
};

SPC_INLINE_ const struct spc_pm_ *spc_pm_table_(void) {
    static const void *cache;
    return (const struct spc_pm_ *)spc_table_(&cache, "spc_pmlib_v1");
}

#define SPC_PM_CALL_(call)                            \
    do {                                              \
        const struct spc_pm_ *pm_ = spc_pm_table_(); \
        if (pm_) pm_->call;                           \
    } while (0)

SPC_INLINE_ void spc_pm_report_(FILE *stream, const char *path, enum spc_pm_part_ part, int number,
                                  int legend, int sort, const char *comment, const int *members, int count) {
    struct spc_pm_print_ print = {part,    number, legend, sort, members, count, 0, comment, spc_length_(comment),
                                  stream,  path,   spc_length_(path)};
    SPC_PM_CALL_(print(&print));
    if (!spc_pm_table_() && part <= SPC_PM_BASIC_ && !getenv("BYPASS_PMLIB"))
        fputs("spc: there is no PMlib report without libspc.so; start this with spc-top run\n", stderr);
}

SPC_INLINE_ void C_pm_initialize(int sections) {
    (void)sections;
    SPC_PM_CALL_(initialize());
}

/* Type 0 declares bytes and type 1 flops. */
SPC_INLINE_ void C_pm_setproperties(const char *label, int type, int exclusive) {
    SPC_PM_CALL_(set_properties(label, spc_length_(label), type, exclusive));
}

SPC_INLINE_ void C_pm_start(const char *label) { SPC_PM_CALL_(start(label, spc_length_(label))); }

SPC_INLINE_ void C_pm_stop_usermode(const char *label, double amount, unsigned iterations) {
    SPC_PM_CALL_(stop(label, spc_length_(label), amount * iterations));
}

SPC_INLINE_ void C_pm_stop(const char *label) { C_pm_stop_usermode(label, 0, 1); }
SPC_INLINE_ void C_pm_reset(const char *label) { SPC_PM_CALL_(reset(label, spc_length_(label))); }
SPC_INLINE_ void C_pm_resetall(void) { C_pm_reset(""); }

/* Reports are collective over MPI_COMM_WORLD. They are appended to the file; "" is stdout. */
SPC_INLINE_ void C_pm_report(const char *file) {
    spc_pm_report_(NULL, file, SPC_PM_CHOSEN_, 0, 0, 0, NULL, NULL, 0);
}

SPC_INLINE_ void C_pm_select_report(const char *file) { C_pm_report(file); }

SPC_INLINE_ void C_pm_print(const char *file, const char *host, const char *comment, int sort) {
    (void)host;
    spc_pm_report_(NULL, file, SPC_PM_BASIC_, 0, 0, sort, comment, NULL, 0);
}

SPC_INLINE_ void C_pm_printprogress(const char *file, const char *comment, int sort) {
    C_pm_print(file, "", comment, sort);
}

SPC_INLINE_ void C_pm_printdetail(const char *file, int legend, int sort) {
    spc_pm_report_(NULL, file, SPC_PM_RANKS_, 0, legend, sort, NULL, NULL, 0);
}

SPC_INLINE_ void C_pm_printthreads(const char *file, int rank, int sort) {
    spc_pm_report_(NULL, file, SPC_PM_THREADS_, rank, 0, sort, NULL, NULL, 0);
}

SPC_INLINE_ void C_pm_printlegend(const char *file) {
    spc_pm_report_(NULL, file, SPC_PM_LEGEND_, 0, 0, 0, NULL, NULL, 0);
}

#ifdef MPI_VERSION
SPC_INLINE_ int spc_pm_size_(MPI_Group group) {
    int size = 0;
    MPI_Group_size(group, &size);
    return size;
}

SPC_INLINE_ void C_pm_printgroup(const char *file, MPI_Group group, MPI_Comm comm, const int *ranks,
                                   int number, int legend, int sort) {
    (void)comm;
    spc_pm_report_(NULL, file, SPC_PM_GROUP_, number, legend, sort, NULL, ranks, spc_pm_size_(group));
}

SPC_INLINE_ void C_pm_printcomm(const char *file, MPI_Comm comm, int colour, int key, int legend, int sort) {
    (void)comm, (void)key;
    spc_pm_report_(NULL, file, SPC_PM_COLOURS_, colour, legend, sort, NULL, NULL, 0);
}
#endif

/* Each report gathers for itself, and a trace is written as the job runs. */
SPC_INLINE_ void C_pm_gather(void) {}
SPC_INLINE_ void C_pm_posttrace(void) {}

#ifdef __cplusplus
}
#endif

#endif
